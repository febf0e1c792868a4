// The tables. `id` is a row's number and never leaves the store; `uid` is the id that clients see.
// Columns named *_bits hold the bits of a float64, so that NaN and -0.0 survive.
#pragma once

#include <cstdint>
#include <string_view>

namespace trackd {

inline constexpr int64_t kSchemaVersion = 1;

inline constexpr std::string_view kSchema = R"(
CREATE TABLE store (uid TEXT NOT NULL, revision BIGINT NOT NULL);

CREATE TABLE experiments (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  project TEXT NOT NULL,
  name TEXT NOT NULL,
  join_key TEXT NOT NULL,
  folder TEXT NOT NULL UNIQUE,
  created_at DOUBLE PRECISION NOT NULL,
  status INTEGER NOT NULL,
  renumber_steps INTEGER NOT NULL,
  revision BIGINT NOT NULL
);
CREATE UNIQUE INDEX experiments_by_key ON experiments (join_key, project) WHERE join_key <> '';
CREATE INDEX experiments_by_name ON experiments (name, project);
CREATE INDEX experiments_by_age ON experiments (created_at, uid);
CREATE INDEX experiments_by_revision ON experiments (revision);

CREATE TABLE params (
  experiment BIGINT NOT NULL REFERENCES experiments,
  name TEXT NOT NULL,
  json TEXT NOT NULL,
  PRIMARY KEY (experiment, name)
) WITHOUT ROWID;

CREATE TABLE notices (
  id INTEGER PRIMARY KEY,
  experiment BIGINT NOT NULL REFERENCES experiments,
  topic TEXT NOT NULL,
  message TEXT NOT NULL,
  loss INTEGER NOT NULL,
  UNIQUE (experiment, topic)
);

CREATE TABLE job_groups (
  family TEXT NOT NULL,
  uid TEXT NOT NULL,
  restart_count BIGINT NOT NULL,
  experiment BIGINT NOT NULL REFERENCES experiments,
  command TEXT NOT NULL,
  params TEXT NOT NULL,
  PRIMARY KEY (family, uid)
) WITHOUT ROWID;

CREATE TABLE sources (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  experiment BIGINT NOT NULL REFERENCES experiments,
  rank INTEGER NOT NULL,
  from_file INTEGER NOT NULL,
  attempt TEXT NOT NULL,
  launch TEXT NOT NULL,
  restart_count BIGINT NOT NULL,
  started_at DOUBLE PRECISION NOT NULL,
  alive_until DOUBLE PRECISION NOT NULL,
  clock_offset DOUBLE PRECISION NOT NULL,
  mark BIGINT NOT NULL,
  tail_points BIGINT NOT NULL,
  tail_depth BIGINT NOT NULL
);
CREATE INDEX sources_by_experiment ON sources (experiment);
CREATE INDEX sources_with_tail ON sources (id) WHERE tail_points > 0;

CREATE TABLE writers (
  source INTEGER PRIMARY KEY REFERENCES sources,
  world_size INTEGER NOT NULL,
  host TEXT NOT NULL,
  pid BIGINT NOT NULL,
  user_name TEXT NOT NULL,
  logs_folder TEXT NOT NULL,
  status INTEGER NOT NULL,
  reason TEXT NOT NULL,
  heard_at DOUBLE PRECISION NOT NULL,
  last_step BIGINT,
  command TEXT NOT NULL
);
CREATE INDEX writers_by_status ON writers (status);

CREATE TABLE series (
  id INTEGER PRIMARY KEY,
  experiment BIGINT NOT NULL REFERENCES experiments,
  rank INTEGER NOT NULL,
  mode TEXT NOT NULL,
  tag TEXT NOT NULL,
  scalar INTEGER NOT NULL,
  shadowed INTEGER NOT NULL,
  reduction INTEGER NOT NULL DEFAULT 0,
  written BIGINT NOT NULL DEFAULT 0,
  start_overs BIGINT NOT NULL DEFAULT 0,
  stale INTEGER NOT NULL DEFAULT 0,
  last_source BIGINT NOT NULL DEFAULT 0,
  visible BIGINT NOT NULL DEFAULT 0,
  last_step BIGINT NOT NULL DEFAULT 0,
  last_bits BIGINT NOT NULL DEFAULT 0,
  min_bits BIGINT NOT NULL DEFAULT 0,
  max_bits BIGINT NOT NULL DEFAULT 0,
  metadata BLOB NOT NULL,
  UNIQUE (experiment, mode, tag, rank, scalar)
);
CREATE INDEX stale_series ON series (id) WHERE stale = 1 AND scalar = 1;
CREATE INDEX reduced_series ON series (experiment) WHERE reduction <> 0;

CREATE TABLE tracks (
  series BIGINT NOT NULL REFERENCES series,
  source BIGINT NOT NULL REFERENCES sources,
  first_position BIGINT NOT NULL,
  min_step BIGINT NOT NULL,
  PRIMARY KEY (series, source)
) WITHOUT ROWID;

CREATE TABLE tails (
  source BIGINT NOT NULL REFERENCES sources,
  end_position BIGINT NOT NULL,
  batch BLOB NOT NULL,
  UNIQUE (source, end_position)
);

CREATE TABLE axes (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE blocks (
  source BIGINT NOT NULL REFERENCES sources,
  end_position BIGINT NOT NULL,
  series BIGINT NOT NULL REFERENCES series,
  axis BIGINT NOT NULL REFERENCES axes,
  data BLOB NOT NULL
);
CREATE INDEX blocks_by_source ON blocks (source, end_position);
CREATE INDEX blocks_by_series ON blocks (series, source, end_position);

CREATE TABLE chunks (
  digest BLOB PRIMARY KEY,
  pack TEXT NOT NULL,
  pack_offset BIGINT NOT NULL,
  stored_size BIGINT NOT NULL,
  plain_size BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE project_chunks (
  project TEXT NOT NULL,
  digest BLOB NOT NULL REFERENCES chunks,
  PRIMARY KEY (digest, project)
) WITHOUT ROWID;

CREATE TABLE checkpoints (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  writer BIGINT NOT NULL REFERENCES writers,
  sequence BIGINT NOT NULL,
  step BIGINT NOT NULL,
  created_at DOUBLE PRECISION NOT NULL,
  primary_metric TEXT NOT NULL,
  maximize INTEGER NOT NULL,
  file_count BIGINT NOT NULL,
  size BIGINT NOT NULL,
  tree BLOB NOT NULL
);
CREATE INDEX checkpoints_by_writer ON checkpoints (writer);

CREATE TABLE checkpoint_metrics (
  checkpoint BIGINT NOT NULL REFERENCES checkpoints,
  name TEXT NOT NULL,
  value_bits BIGINT NOT NULL,
  PRIMARY KEY (checkpoint, name)
) WITHOUT ROWID;

CREATE TABLE log_files (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  experiment BIGINT NOT NULL REFERENCES experiments,
  file_key TEXT NOT NULL,
  version BIGINT NOT NULL,
  rank INTEGER NOT NULL,
  path BLOB NOT NULL,
  place BLOB NOT NULL,
  source BIGINT REFERENCES sources,
  size BIGINT NOT NULL DEFAULT 0,
  crc BIGINT NOT NULL DEFAULT 0,
  inline_bytes BIGINT NOT NULL DEFAULT 0,
  parsed BIGINT NOT NULL DEFAULT 0,
  parse_again_at BIGINT NOT NULL DEFAULT 0,
  complete_size BIGINT NOT NULL DEFAULT 0,
  first_complete_revision BIGINT NOT NULL DEFAULT 0,
  complete_revision BIGINT NOT NULL DEFAULT 0,
  UNIQUE (file_key, version)
);
CREATE INDEX log_files_by_place ON log_files (experiment, rank, place);
CREATE INDEX log_files_by_revision ON log_files (experiment, complete_revision);
CREATE INDEX log_files_with_inline ON log_files (id) WHERE inline_bytes > 0;

CREATE TABLE extents (
  file BIGINT NOT NULL REFERENCES log_files,
  end_offset BIGINT NOT NULL,
  size BIGINT NOT NULL,
  prefix_crc BIGINT NOT NULL,
  digest BLOB REFERENCES chunks,
  data BLOB,
  UNIQUE (file, end_offset)
);
)";

}  // namespace trackd
