# These two are all that a training process loads of storage/.
trackd_library(trackd_base
  SOURCES base/address.cc base/closed_folder.cc base/crc32c.cc base/file.cc base/home.cc base/id.cc
          base/names.cc base/shared_disk.cc base/suggest.cc base/text.cc
  PUBLIC absl::status absl::statusor fmt::fmt Threads::Threads
  PRIVATE Iconv::Iconv PkgConfig::isal)

trackd_library(trackd_secrets
  SOURCES secrets/blanking.cc secrets/names.cc secrets/scan.cc
  PRIVATE trackd_base absl::strings nlohmann_json::nlohmann_json)

trackd_library(trackd_records SOURCES logdir/record.cc PUBLIC trackd_base)

trackd_library(trackd_log SOURCES base/log.cc PRIVATE trackd_base nlohmann_json::nlohmann_json spdlog::spdlog)

trackd_library(trackd_planes SOURCES base/planes.cc PUBLIC trackd_base PRIVATE PkgConfig::zstd)
target_compile_options(trackd_planes PRIVATE $<$<CONFIG:Release>:-O3>)

trackd_library(trackd_blobs
  SOURCES blobs/chunk_codec.cc blobs/chunker.cc blobs/digest.cc blobs/disk_pack_store.cc
          blobs/pack.cc blobs/tree.cc
  PUBLIC trackd_base trackd_messages
  PRIVATE trackd_planes trackd_protozero OpenSSL::Crypto)

trackd_library(trackd_series
  SOURCES series/attempts.cc series/batch.cc series/block.cc series/columns.cc
          series/downsample.cc series/reduce.cc series/timeline.cc
  PUBLIC trackd_base trackd_messages
  PRIVATE trackd_planes)

trackd_library(trackd_logdir
  SOURCES logdir/embeddings.cc logdir/event_encoder.cc logdir/event_index.cc logdir/event_values.cc
          logdir/experiment_export.cc logdir/export_folder.cc logdir/exporter.cc logdir/feed.cc
          logdir/hparams.cc logdir/layout.cc logdir/projector.cc logdir/published_files.cc
          logdir/selection.cc logdir/value_decoder.cc
  PUBLIC trackd_records trackd_series
  PRIVATE trackd_blobs trackd_protozero nlohmann_json::nlohmann_json)

trackd_library(trackd_s3
  SOURCES s3/aws_settings.cc s3/bucket.cc s3/http.cc s3/s3_pack_store.cc
  PUBLIC trackd_blobs
  PRIVATE absl::strings CURL::libcurl nlohmann_json::nlohmann_json pugixml::pugixml)

trackd_library(trackd_database
  SOURCES database/postgres_connection.cc database/postgres_database.cc
          database/sqlite_connection.cc database/sqlite_database.cc database/table_copy.cc
          database/upgrade.cc database/write_queue.cc
  PUBLIC trackd_blobs
  PRIVATE absl::strings PkgConfig::pq SQLite::SQLite3)

trackd_library(trackd_metadata
  SOURCES metadata/annotations.cc metadata/checkpoints.cc metadata/chunks.cc
          metadata/experiments.cc metadata/fields.cc metadata/jobs.cc metadata/log_files.cc
          metadata/points.cc metadata/provenance.cc metadata/purge.cc metadata/resumptions.cc
          metadata/series.cc metadata/sources.cc metadata/streaks.cc metadata/tokens.cc metadata/trees.cc
  PUBLIC trackd_database trackd_series)
