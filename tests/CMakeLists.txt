find_package(GTest CONFIG REQUIRED)

trackd_library(fuzz_targets
  SOURCES fuzz/blocks.cc fuzz/events.cc fuzz/filters.cc fuzz/ignore_files.cc fuzz/importers.cc
          fuzz/journal.cc fuzz/packs.cc
  PRIVATE trackd_client trackd_core trackd_importers trackd_planes trackd_spool
          LibArchive::LibArchive nlohmann_json::nlohmann_json)
if(TRACKD_SANITIZE MATCHES "fuzzer")
  add_executable(fuzzer fuzz/fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE trackd_options trackd_base fuzz_targets -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()

add_executable(unit_tests
  client/embedded_test.cc client/identity_test.cc client/journal_test.cc client/network_test.cc
  client/secrets_test.cc client/threads_test.cc
  fuzz/targets_test.cc
  server/concurrency_test.cc server/garbage_test.cc server/ingest_test.cc server/jobs_test.cc
  server/parts_test.cc server/streak_test.cc
  server/timeline_test.cc storage/base_test.cc storage/blobs_test.cc storage/database_test.cc
  storage/logdir_test.cc storage/pack_store_test.cc storage/series_test.cc)
target_link_libraries(unit_tests PRIVATE
  trackd_options fuzz_targets trackd_agent trackd_client trackd_core trackd_planes trackd_remote
  trackd_spool GTest::gmock_main)
# Optimising the tests themselves takes longer than it saves.
target_compile_options(unit_tests PRIVATE -O0)

add_executable(crash_tests crash/faulty_disk.cc crash/journal_crash_test.cc crash/store_crash_test.cc
  crash/upgrade_crash_test.cc)
target_link_libraries(crash_tests PRIVATE trackd_options trackd_core trackd_spool GTest::gmock_main)
target_compile_options(crash_tests PRIVATE -O0)

foreach(program ending_program reading_program values_program)
  add_executable(${program} e2e/${program}.cc)
  target_link_libraries(${program} PRIVATE trackd_options trackd::trackd)
endforeach()

add_library(fake_nvml SHARED e2e/fake_nvml.cc)
target_link_libraries(fake_nvml PRIVATE trackd_options)
set_target_properties(fake_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET default)

add_library(fake_cuda SHARED e2e/fake_cuda.cc)
target_link_libraries(fake_cuda PRIVATE trackd_options)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default)

add_library(network_disk MODULE e2e/network_disk.cc)
target_link_libraries(network_disk PRIVATE trackd_options)
set_target_properties(network_disk PROPERTIES CXX_VISIBILITY_PRESET default)

foreach(program fill_store live_writers)
  add_executable(${program} bench/${program}.cc)
  target_link_libraries(${program} PRIVATE trackd_options trackd_remote)
endforeach()

add_executable(log_calls bench/log_calls.cc)
target_link_libraries(log_calls PRIVATE trackd_options trackd::trackd)
