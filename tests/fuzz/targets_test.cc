#include "tests/fuzz/targets.h"

#include <absl/cleanup/cleanup.h>

#include "base/text.h"
#include "tests/testing.h"

namespace trackd::fuzz {
namespace {

void Mutate(std::string& input, Dice& dice) {
  const auto place = [&] { return static_cast<size_t>(dice.Between(0, std::ssize(input))); };
  const auto length = [&] { return static_cast<size_t>(dice.Between(0, 4)); };
  const size_t removed = length();
  const std::string added =
      dice.OneIn(2) ? input.substr(place(), length() * 4) : dice.Bytes(removed);
  input.replace(place(), removed, added);
}

TEST(Parsers, KeepTheirPropertiesForSeedsAndMutations) {
  // Protobuf complains there of each text that is not UTF-8.
  testing::internal::CaptureStderr();
  const absl::Cleanup restore = [] { testing::internal::GetCapturedStderr(); };
  for (const Target& target : AllTargets()) {
    Dice dice(1);
    for (size_t round = 0; round < 1500; ++round) {
      std::string input = target.seeds[round % target.seeds.size()];
      for (size_t count = round / target.seeds.size() % 4; count > 0; --count) Mutate(input, dice);
      ASSERT_NO_THROW(target.run(input)) << target.name << ": " << Hex(input);
    }
  }
}

}  // namespace
}  // namespace trackd::fuzz
