# What the library and the agent share. Like the library, it has no gRPC and no protobuf.
trackd_library(trackd_spool
  SOURCES spool/agent_socket.cc spool/folder_id.cc spool/journal_format.cc spool/journal_reader.cc
          spool/journal_writer.cc spool/manifests.cc spool/process.cc spool/segment.cc
          spool/settings.cc spool/spool.cc
  PUBLIC trackd_base
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(trackd_spool PUBLIC include)
set_source_files_properties(spool/process.cc PROPERTIES
  COMPILE_DEFINITIONS TRACKD_PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

trackd_library(trackd_client
  SOURCES lib/agent_link.cc lib/experiment.cc lib/launcher.cc lib/lifecycle.cc lib/param.cc
          lib/process_writer.cc lib/run.cc lib/setup.cc lib/staging.cc lib/steps.cc lib/warnings.cc
  PRIVATE trackd_spool nlohmann_json::nlohmann_json)
target_include_directories(trackd_client PUBLIC include)
target_compile_features(trackd_client PUBLIC cxx_std_20)
set_target_properties(trackd_client PROPERTIES OUTPUT_NAME trackd)
add_library(trackd::trackd ALIAS trackd_client)

trackd_library(trackd_remote
  SOURCES remote/blob_download.cc remote/blob_upload.cc remote/embedded.cc remote/remote.cc
  PUBLIC trackd_spool trackd_logdir trackd_blobs
  PRIVATE trackd_stubs)

trackd_library(trackd_agent
  SOURCES agent/agent.cc agent/checkpoint_sender.cc agent/delivery.cc agent/log_file_sender.cc
          agent/log_folder_sender.cc agent/point_sender.cc agent/session.cc agent/switchboard.cc
  PUBLIC trackd_remote)

add_executable(track
  cli/checkout.cc cli/child.cc cli/connect.cc cli/console.cc cli/import.cc cli/ls.cc cli/main.cc
  cli/mirror.cc cli/present.cc cli/run.cc cli/scalars.cc cli/show.cc cli/sync.cc
  cli/target_folder.cc cli/tensorboard.cc cli/terminal.cc)
target_link_libraries(track PRIVATE trackd_options trackd_agent trackd_client CLI11::CLI11)

if(TRACKD_PYTHON)
  add_subdirectory(python)
endif()
if(TRACKD_TESTS)
  add_executable(example_train examples/train.cc)
  target_link_libraries(example_train PRIVATE trackd_options trackd::trackd)
endif()
