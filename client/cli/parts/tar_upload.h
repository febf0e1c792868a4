#pragma once

#include "client/remote/blob_upload.h"
#include "storage/base/file.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Adds the content of a .tar.gz to an upload, without the first part of each member's path, and
// returns it as a serialized Tree. Nothing is unpacked to disk. DataLoss: the archive is damaged,
// or has a path that would leave its folder.
StatusOr<v1::Blob> AddTarArchive(BlobUpload& upload, const Path& archive);

}  // namespace trackd
