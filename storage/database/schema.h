// The tables, as SQLite takes them; postgres_database.cc translates their types.
// `id` is a row's number and never leaves the store; `uid` is the id that clients see.
// Columns named *_bits hold the bits of a float64, so that NaN and -0.0 survive.
// What was deleted from the trash is `purged`: its row stays, so that it cannot be sent again.
// AUTOINCREMENT keeps a deleted row's id from work that read it in an earlier transaction.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trackd {

// The first step makes the tables of version 1. Each later one raises the version by one, in new
// stores and in old ones alike. A step that has been released never changes.
inline constexpr std::array<std::string_view, 2> kSchemaSteps = {R"(
CREATE TABLE store (
  uid TEXT NOT NULL,
  revision BIGINT NOT NULL DEFAULT 0,
  sweeps BIGINT NOT NULL DEFAULT 0,
  stray_sweeps BIGINT NOT NULL DEFAULT 0,
  packs_mark TEXT NOT NULL DEFAULT ''
);

CREATE TABLE tokens (
  digest BLOB PRIMARY KEY,
  name TEXT NOT NULL,
  role INTEGER NOT NULL,
  project TEXT NOT NULL,
  created_at DOUBLE PRECISION NOT NULL,
  expires_at DOUBLE PRECISION NOT NULL,
  revoked_at DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;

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
  revision BIGINT NOT NULL,
  trashed_at DOUBLE PRECISION NOT NULL DEFAULT 0,
  purged INTEGER NOT NULL DEFAULT 0,
  summarized INTEGER NOT NULL DEFAULT 0,
  series_count BIGINT NOT NULL DEFAULT 0,
  origin BIGINT
);
CREATE UNIQUE INDEX experiments_by_key ON experiments (join_key, project, trashed_at)
  WHERE join_key <> '';
CREATE INDEX experiments_by_name ON experiments (name, project);
CREATE INDEX experiments_by_age ON experiments (created_at, id, project, trashed_at);
CREATE INDEX experiments_by_revision ON experiments (revision);
CREATE INDEX experiments_by_origin ON experiments (origin) WHERE origin IS NOT NULL;
CREATE INDEX experiments_to_summarize ON experiments (id) WHERE summarized = 0;

CREATE TABLE params (
  experiment BIGINT NOT NULL REFERENCES experiments,
  name TEXT NOT NULL,
  json TEXT NOT NULL,
  PRIMARY KEY (experiment, name)
) WITHOUT ROWID;
CREATE INDEX params_by_name ON params (name, experiment, json);

CREATE TABLE labels (
  experiment BIGINT NOT NULL REFERENCES experiments,
  label TEXT NOT NULL,
  PRIMARY KEY (experiment, label)
) WITHOUT ROWID;

CREATE TABLE notes (experiment INTEGER PRIMARY KEY REFERENCES experiments, notes TEXT NOT NULL);

CREATE TABLE metrics (
  experiment BIGINT NOT NULL REFERENCES experiments,
  mode TEXT NOT NULL,
  tag TEXT NOT NULL,
  summary BLOB NOT NULL,
  PRIMARY KEY (experiment, mode, tag)
) WITHOUT ROWID;
CREATE INDEX metrics_by_tag ON metrics (tag, experiment, mode, summary);

CREATE TABLE retention (
  project TEXT NOT NULL,
  experiment BIGINT NOT NULL,
  keep_best BIGINT,
  keep_last BIGINT,
  PRIMARY KEY (project, experiment)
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
  tail_depth BIGINT NOT NULL,
  newest_step BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX sources_by_experiment ON sources (experiment);
CREATE INDEX sources_with_tail ON sources (id) WHERE tail_points > 0;

CREATE TABLE writers (
  source INTEGER PRIMARY KEY REFERENCES sources,
  world_size INTEGER NOT NULL,
  host TEXT NOT NULL,
  pid BIGINT NOT NULL,
  user_name TEXT NOT NULL,
  logs_folder_id TEXT NOT NULL,
  status INTEGER NOT NULL,
  reason TEXT NOT NULL,
  heard_at DOUBLE PRECISION NOT NULL,
  last_step BIGINT,
  command TEXT NOT NULL,
  last_edit BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX writers_by_status ON writers (status);

CREATE TABLE series (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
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
  kind INTEGER NOT NULL,
  UNIQUE (experiment, mode, tag, rank, scalar)
);
CREATE INDEX stale_series ON series (id) WHERE stale = 1 AND scalar = 1;
CREATE INDEX reduced_series ON series (experiment, mode, tag, reduction) WHERE reduction <> 0;

CREATE TABLE tracks (
  series BIGINT NOT NULL REFERENCES series,
  source BIGINT NOT NULL REFERENCES sources,
  first_position BIGINT NOT NULL,
  min_step BIGINT NOT NULL,
  PRIMARY KEY (series, source)
) WITHOUT ROWID;

CREATE TABLE streaks (
  source INTEGER PRIMARY KEY REFERENCES sources,
  since BIGINT NOT NULL,
  members BLOB NOT NULL
);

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
  axis BIGINT NOT NULL,
  outline BLOB,
  data BLOB NOT NULL
);
CREATE INDEX blocks_by_source ON blocks (source, end_position);
CREATE INDEX blocks_by_series ON blocks (series, source, end_position);

CREATE TABLE packs (
  name TEXT PRIMARY KEY,
  size BIGINT NOT NULL,
  created_at DOUBLE PRECISION NOT NULL,
  claimed INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE chunks (
  digest BLOB PRIMARY KEY,
  pack TEXT NOT NULL REFERENCES packs,
  pack_offset BIGINT NOT NULL,
  stored_size BIGINT NOT NULL,
  plain_size BIGINT NOT NULL,
  damaged INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX damaged_chunks ON chunks (digest) WHERE damaged = 1;
CREATE INDEX chunks_by_pack ON chunks (pack);

CREATE TABLE project_chunks (
  project TEXT NOT NULL,
  digest BLOB NOT NULL REFERENCES chunks,
  PRIMARY KEY (digest, project)
) WITHOUT ROWID;

CREATE TABLE trees (
  id INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE,
  file_count BIGINT NOT NULL,
  size BIGINT NOT NULL,
  chunks BLOB NOT NULL,
  chunk_keys BLOB NOT NULL
);

CREATE TABLE checkpoints (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  experiment BIGINT NOT NULL REFERENCES experiments,
  writer BIGINT NOT NULL REFERENCES writers,
  sequence BIGINT NOT NULL,
  step BIGINT NOT NULL,
  created_at DOUBLE PRECISION NOT NULL,
  primary_metric TEXT NOT NULL,
  maximize INTEGER NOT NULL,
  external_uri TEXT NOT NULL,
  saved_from BLOB NOT NULL,
  shard_count INTEGER NOT NULL,
  complete INTEGER NOT NULL,
  tree BIGINT REFERENCES trees,
  restored INTEGER NOT NULL DEFAULT 0,
  trashed_at DOUBLE PRECISION NOT NULL DEFAULT 0,
  purged INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX checkpoints_by_experiment ON checkpoints (experiment, purged, step);
CREATE INDEX checkpoints_by_tree ON checkpoints (tree);

CREATE TABLE shards (
  uid TEXT PRIMARY KEY,
  checkpoint BIGINT NOT NULL REFERENCES checkpoints,
  writer BIGINT NOT NULL REFERENCES writers,
  created_at DOUBLE PRECISION NOT NULL,
  tree BIGINT REFERENCES trees,
  aliases BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX shards_by_checkpoint ON shards (checkpoint);
CREATE INDEX shards_by_tree ON shards (tree);

CREATE TABLE aliases (
  experiment BIGINT NOT NULL REFERENCES experiments,
  name TEXT NOT NULL,
  checkpoint BIGINT NOT NULL REFERENCES checkpoints,
  given_at DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (experiment, name)
) WITHOUT ROWID;
CREATE INDEX aliases_by_name ON aliases (name);
CREATE INDEX aliases_by_checkpoint ON aliases (checkpoint);

CREATE TABLE provenance (
  writer INTEGER PRIMARY KEY REFERENCES writers,
  code BIGINT REFERENCES trees,
  git_diff BIGINT REFERENCES trees,
  git_commit TEXT NOT NULL,
  git_branch TEXT NOT NULL,
  git_dirty INTEGER NOT NULL
);
CREATE INDEX provenance_by_code ON provenance (code);
CREATE INDEX provenance_by_diff ON provenance (git_diff);

CREATE TABLE packages (
  writer BIGINT NOT NULL REFERENCES writers,
  name TEXT NOT NULL,
  version TEXT NOT NULL,
  PRIMARY KEY (writer, name)
) WITHOUT ROWID;

CREATE TABLE checkpoint_metrics (
  checkpoint BIGINT NOT NULL REFERENCES checkpoints,
  name TEXT NOT NULL,
  value_bits BIGINT NOT NULL,
  PRIMARY KEY (checkpoint, name)
) WITHOUT ROWID;

CREATE TABLE log_files (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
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
CREATE INDEX log_files_by_place ON log_files (experiment, rank, substr(place, 1, 500));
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
CREATE INDEX extents_by_digest ON extents (digest) WHERE digest IS NOT NULL;
)",
                                                                 R"(
ALTER TABLE experiments ADD COLUMN reorderings BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sources ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE sources ADD COLUMN resumed_step BIGINT;
ALTER TABLE sources ADD COLUMN distinct_steps INTEGER NOT NULL DEFAULT 2;
ALTER TABLE writers ADD COLUMN token_name TEXT NOT NULL DEFAULT '';
ALTER TABLE writers ADD COLUMN runs_elsewhere INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tracks ADD COLUMN min_new_step BIGINT;
ALTER TABLE checkpoints ADD COLUMN path BLOB;
ALTER TABLE checkpoints ADD COLUMN logged_step BIGINT;
ALTER TABLE checkpoints ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;

UPDATE sources SET owner = attempt WHERE from_file = 0;
UPDATE sources SET distinct_steps = 0 WHERE mark = 0;
UPDATE checkpoints SET removed = 1 WHERE trashed_at > 0;

CREATE TABLE resumptions (
  writer INTEGER PRIMARY KEY REFERENCES writers,
  first_writer BIGINT NOT NULL REFERENCES writers,
  checkpoint BIGINT REFERENCES checkpoints,
  asked_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE path_claims (
  path_id TEXT NOT NULL,
  writer BIGINT NOT NULL REFERENCES writers,
  checkpoint_uid TEXT NOT NULL,
  PRIMARY KEY (path_id, writer)
) WITHOUT ROWID;
)"};

inline constexpr int64_t kSchemaVersion = kSchemaSteps.size();

}  // namespace trackd
