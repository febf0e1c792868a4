// How a chunk is encoded, on the wire and in a pack alike.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {

// Compresses as plain bytes, or as 2- or 4-byte numbers where that is smaller.
std::string EncodeChunk(std::string_view plain);

// DataLoss: `encoded` is malformed, too large, or not the content that `digest` names.
StatusOr<std::string> DecodeChunk(std::string_view encoded, const Digest& digest);

}  // namespace trackd
