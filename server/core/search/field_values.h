// The values that the fields of the filter language have, within one transaction.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/core/search/filter.h"
#include "storage/database/database.h"

namespace trackd {

// None if the field is missing, and several if, say, several hosts took part.
using FieldValues = std::vector<FilterValue>;

// Appends the values that one field has in an experiment. It starts by reading one experiment at a
// time, and reads the field of all at once when that would be cheaper.
using FieldReader = std::function<Status(ExperimentId experiment, FieldValues& values)>;

class Fields {
 public:
  explicit Fields(Transaction& tx) : tx_(tx) {}

  // The reader lasts as long as this does.
  const FieldReader& ReaderOf(const FieldPath& field);

  // Says of each param or metric that was asked for and never found that this is so.
  StatusOr<std::vector<std::string>> DescribeUnknown(std::string_view project) const;

 private:
  struct Bound {
    FieldReader reader;
    // As the user would name it without "params." or "metrics."; empty for other fields.
    std::string name;
    bool asked = false;
    bool found = false;
  };

  Transaction& tx_;
  std::map<FieldPath, Bound> bound_;
};

// Whether it is the set of labels, which is never missing but may be empty.
bool IsLabelField(const FieldPath& field);

}  // namespace trackd
