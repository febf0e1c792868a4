// Where things go in an export: <project>/<experiment>/[rank-N/][mode/].
// Every result is relative and safe for the file system and for TensorBoard, whatever the input.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"

namespace trackd {

inline constexpr std::string_view kProjectorConfigName = "projector_config.pbtxt";

// The folder for a project or an experiment of this name. Different names may give one folder.
std::string FolderName(std::string_view name);

// "rank-N", or nothing for rank 0.
Path RankFolder(int32_t rank);

// The folder, below an experiment's, of a rank's mode. Different modes give different folders.
Path ModeFolder(int32_t rank, std::string_view mode);

// The mode of a file at `path` below a log folder.
std::string ModeOf(std::string_view path);

}  // namespace trackd
