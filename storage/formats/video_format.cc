#include "storage/formats/video_format.h"

namespace trackd {

std::string_view RecogniseVideo(std::string_view contents) {
  const auto has = [&](size_t offset, std::string_view mark) {
    return offset <= contents.size() && contents.substr(offset).starts_with(mark);
  };
  if (has(4, "ftyp")) return has(8, "qt  ") ? "mov" : "mp4";
  if (has(0, "\x1A\x45\xDF\xA3")) {
    // WebM is a subset of Matroska. Only the document type in the header tells them apart.
    constexpr size_t kHeaderBytes = 64;
    return contents.substr(0, kHeaderBytes).find("webm") == std::string_view::npos ? "mkv" : "webm";
  }
  if (has(0, "RIFF") && has(8, "AVI ")) return "avi";
  if (has(0, "OggS")) return "ogg";
  return has(0, "GIF8") ? "gif" : "";
}

}  // namespace trackd
