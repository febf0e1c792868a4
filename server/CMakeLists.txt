trackd_library(trackd_core
  SOURCES core/access/access.cc core/access/tokens.cc core/checkpoints/checkpoint_list.cc
          core/checkpoints/checkpoints.cc core/checkpoints/parts.cc core/checkpoints/provenance.cc
          core/checkpoints/resume_point.cc core/checkpoints/retention.cc core/checkpoints/shards.cc core/content/chunks.cc
          core/content/log_content.cc core/content/trees.cc core/experiments/edits.cc
          core/experiments/experiments.cc core/experiments/roster.cc core/experiments/trash.cc
          core/ingest/endings.cc core/ingest/jobs.cc core/ingest/leases.cc core/ingest/log_identity.cc
          core/ingest/log_ingest.cc core/ingest/point_ingest.cc core/ingest/resuming.cc
          core/ingest/writers.cc core/read/changes.cc core/read/describe.cc core/read/log_files.cc
          core/read/reduced_changes.cc core/read/scalars.cc core/read/series_edits.cc
          core/read/values.cc core/search/field_values.cc core/search/filter_match.cc
          core/search/filter_parser.cc core/search/filter_tokens.cc core/search/listing.cc
          core/search/lookup.cc core/search/metrics.cc core/series/hidden_points.cc
          core/series/reduced_series.cc
          core/series/series_reader.cc core/series/series_writer.cc core/store/pack_place.cc
          core/store/store.cc core/upkeep/background.cc core/upkeep/backup.cc core/upkeep/check.cc
          core/upkeep/compaction.cc core/upkeep/garbage.cc core/upkeep/migration.cc
          core/upkeep/repack.cc core/upkeep/usage.cc
  PUBLIC trackd_logdir trackd_metadata trackd_log
  PRIVATE trackd_s3 trackd_secrets absl::flat_hash_set absl::strings absl::time nlohmann_json::nlohmann_json)

trackd_library(trackd_tls
  SOURCES tls/authority.cc tls/tls_files.cc
  PUBLIC trackd_base
  PRIVATE trackd_log absl::strings OpenSSL::Crypto)

trackd_library(trackd_rpc
  SOURCES rpc/rpc_server.cc rpc/security.cc
  PUBLIC trackd_core trackd_tls
  PRIVATE trackd_stubs gRPC::grpc++_reflection)

trackd_library(trackd_monitor
  SOURCES monitor/monitor.cc
  PUBLIC trackd_core trackd_tls
  PRIVATE prometheus-cpp::pull)

add_executable(trackd_server main.cc cli/config_file.cc cli/machine_claim.cc cli/serve.cc
                             cli/upkeep.cc)
set_target_properties(trackd_server PROPERTIES OUTPUT_NAME trackd)
target_link_libraries(trackd_server PRIVATE
  trackd_options trackd_monitor trackd_rpc trackd_toml absl::strings absl::time CLI11::CLI11)
# With glibc's allocator, a busy server takes half as much time again. Sanitizers bring their own.
if(NOT TRACKD_SANITIZE)
  target_link_libraries(trackd_server PRIVATE PkgConfig::jemalloc)
endif()
