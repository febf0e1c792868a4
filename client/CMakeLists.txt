# What the library and the agent share. Like the library, it has no gRPC and no protobuf.
trackd_library(trackd_spool
  SOURCES common/config_file.cc common/helper_socket.cc common/process.cc common/settings.cc
          spool/agent_socket.cc spool/console_file.cc spool/event_spool.cc spool/folder_id.cc
          spool/journal_format.cc spool/journal_reader.cc spool/journal_writer.cc
          spool/known_secrets.cc spool/manifests.cc spool/segment.cc spool/spool.cc
  PUBLIC trackd_base trackd_secrets
  PRIVATE trackd_protozero trackd_records trackd_toml absl::strings nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(trackd_spool PUBLIC include)

trackd_library(trackd_client
  SOURCES lib/files/code_files.cc lib/files/code_rules.cc
          lib/files/file_copy.cc lib/files/git_state.cc
          lib/files/ignore_rules.cc lib/fork_count.cc lib/param.cc lib/reading/answers.cc
          lib/reading/client.cc lib/reading/helper_link.cc lib/reading/remote_file.cc
          lib/setup/launcher.cc lib/setup/setup.cc lib/values/encode.cc lib/values/media_files.cc
          lib/values/numbers.cc lib/values/picture.cc lib/values/statistics.cc lib/warnings.cc
          lib/values/step_samples.cc
          lib/writing/agent_link.cc lib/writing/experiment.cc lib/writing/lifecycle.cc
          lib/writing/log_handover.cc lib/writing/process_writer.cc lib/writing/provenance.cc
          lib/writing/run.cc lib/writing/run_checkpoints.cc lib/writing/run_edits.cc
          lib/writing/staging.cc lib/writing/steps.cc lib/files/saved_files.cc lib/setup/identity.cc
          lib/setup/own_process.cc
  PRIVATE trackd_protozero trackd_spool nlohmann_json::nlohmann_json PkgConfig::isal)
target_include_directories(trackd_client PUBLIC include)

# The same for users' programs, which then need none of its dependencies to build.
add_library(trackd_shared SHARED $<TARGET_OBJECTS:trackd_client>)
add_library(trackd::trackd ALIAS trackd_shared)
target_link_libraries(trackd_shared PRIVATE trackd_spool PkgConfig::isal)
target_link_options(trackd_shared PRIVATE LINKER:--exclude-libs,ALL)
# A sanitizer's functions come from the program.
if(NOT TRACKD_SANITIZE)
  target_link_options(trackd_shared PRIVATE LINKER:--no-undefined)
endif()
target_include_directories(trackd_shared INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(trackd_shared INTERFACE cxx_std_20)
set_target_properties(trackd_shared PROPERTIES
  OUTPUT_NAME trackd EXPORT_NAME trackd VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

trackd_library(trackd_remote
  SOURCES remote/blob_download.cc remote/blob_upload.cc remote/credentials.cc remote/embedded.cc
          remote/remote.cc
  PUBLIC trackd_spool trackd_logdir trackd_blobs
  PRIVATE trackd_stubs absl::strings)
# One macro declares all of Remote's calls, of which only some override.
target_compile_options(trackd_remote PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-inconsistent-missing-override>)

trackd_library(trackd_delivery
  SOURCES delivery/delivery.cc delivery/event_sender.cc delivery/log_file_sender.cc
          delivery/log_folder_sender.cc delivery/point_sender.cc delivery/requests.cc
          delivery/session.cc delivery/staged_sender.cc
  PUBLIC trackd_remote)

trackd_library(trackd_agent
  SOURCES agent/agent.cc agent/leftovers.cc agent/switchboard.cc agent/system/gpus.cc
          agent/system/machine.cc agent/system/network.cc agent/system/sampler.cc
  PUBLIC trackd_delivery
  PRIVATE ${CMAKE_DL_LIBS})

trackd_library(trackd_query
  SOURCES query/answerer.cc query/checkout.cc query/finder.cc query/helper.cc query/json.cc
          query/last_checkpoint.cc query/restore.cc query/stored_files.cc
          query/target_folder.cc query/unstaged.cc
  PUBLIC trackd_delivery trackd_client)

trackd_library(trackd_importers
  SOURCES importers/keepsake_files.cc importers/tar_archive.cc
  PUBLIC trackd_blobs
  PRIVATE absl::time LibArchive::LibArchive nlohmann_json::nlohmann_json)

add_subdirectory(cli)

if(TRACKD_PYTHON)
  add_subdirectory(python)
endif()
if(TRACKD_TESTS)
  add_executable(example_train examples/train.cc)
  target_link_libraries(example_train PRIVATE trackd_options trackd::trackd)
endif()
