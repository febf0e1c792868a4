#pragma once

#include <span>
#include <string_view>

namespace trackd {

// One of the page's own files.
struct Asset {
  std::string_view name;
  std::string_view content_type;
  std::string_view etag;
  size_t size = 0;
  std::span<const unsigned char> gzipped;
};

// server/web/build.mjs generates the definition.
std::span<const Asset> AllAssets();

}  // namespace trackd
