#pragma once

#include <map>
#include <string>

#include "base/file.h"

namespace trackd {

// TensorBoard's projector fails for all runs if one config is malformed, or names a tensor file
// that is missing or malformed. This finds the part of a config that is safe to publish.
class ProjectorCheck {
 public:
  // Returns `config` without the embeddings that are not safe in `folder`. If all are safe, returns
  // it unchanged.
  std::string SafeConfig(const std::string& config, const Path& folder);

 private:
  struct Verdict {
    ino_t inode = 0;
    off_t size = 0;
    bool is_table = false;
  };

  bool IsUsableTensor(const Path& path, int64_t elements);

  // A cache, because a config is checked again whenever a file arrives, and tensors are large.
  std::map<Path, Verdict> verdicts_;
};

}  // namespace trackd
