#pragma once

#include <string_view>

namespace trackd {

// Recognises a video file by its first bytes. Returns "mp4", "mov", "webm", "mkv", "avi", "ogg" or
// "gif", or an empty text for anything else. The rest of the file is not checked.
std::string_view RecogniseVideo(std::string_view contents);

}  // namespace trackd
