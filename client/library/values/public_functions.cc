// The functions that trackd/values.h declares.

#include "client/library/throw.h"
#include "client/library/values/media_files.h"
#include "client/library/values/picture.h"
#include "storage/formats/video_format.h"
#include "trackd/values.h"

namespace trackd {

ImageFile ImageFile::FromPixels(const ArrayView& pixels, const ImageOptions& options) {
  return {ValueOrThrow(EncodePng(ValueOrThrow(ToPicture(pixels, options))))};
}

std::string_view VideoFormat(std::string_view contents) { return RecogniseVideo(contents); }

}  // namespace trackd
