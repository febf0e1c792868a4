#pragma once

#include <map>
#include <string>

#include "base/file.h"

namespace trackd {

// TensorBoard's projector fails for all runs if one config is malformed, or names a tensor file
// that is missing or malformed. This finds the part of a config that is safe to publish.
class ProjectorCheck {
 public:
  // `config` itself if all of it is safe in `folder`; else without the embeddings that are not.
  std::string SafeConfig(const std::string& config, const Path& folder);

 private:
  struct Verdict {
    ino_t inode = 0;
    off_t size = 0;
    bool is_table = false;
  };

  bool IsUsableTensor(const Path& path, int64_t elements);

  // A config is looked at again whenever a file arrives, and tensors are large.
  std::map<Path, Verdict> verdicts_;
};

}  // namespace trackd
