// Output for people. Whatever is given, no control character reaches the terminal.
#pragma once

#include <string>
#include <vector>

#include "client/remote/reporter.h"
#include "storage/base/clock.h"

namespace trackd {

// A line on standard error.
void Note(const std::string& text);

// A line on standard output.
void PrintLine(const std::string& text);

// Prints rows with their columns aligned. On a terminal, lines are cut to its width.
void PrintTable(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

// "1 file", "2 files".
std::string Counted(int64_t count, std::string_view noun);

// In the local time zone, to the second.
std::string DateText(double time);

// Notes warnings and losses, and shows progress: in one changing line on a terminal, else in a line
// now and then. For one thread.
class TerminalReporter final : public Reporter {
 public:
  ~TerminalReporter() override { ClearLine(); }

  // Starts counting anew. `total` is in bytes, or 0 if unknown.
  void Begin(std::string task, int64_t total);
  void ClearLine();

  void Progress(int64_t bytes) override;
  void Warn(const std::string& text) override;
  void Loss(const std::string& text) override;

  bool lost_any() const { return lost_any_; }
  // Since Begin.
  int64_t bytes() const { return bytes_; }

 private:
  std::string task_;
  int64_t total_ = 0;
  int64_t bytes_ = 0;
  bool line_shown_ = false;
  bool lost_any_ = false;
  Stopwatch since_shown_;
};

}  // namespace trackd
