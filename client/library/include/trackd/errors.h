// What the library throws. Each message names the cause and the remedy.
#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace trackd {

// A request cannot be carried out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A setting is wrong.
class SetupError : public Error {
 public:
  using Error::Error;
};

// There is no such experiment, checkpoint, series or file.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

// The server cannot be reached.
class UnavailableError : public Error {
 public:
  using Error::Error;
};

// The server refuses the token, or its role does not allow the call.
class AccessError : public Error {
 public:
  using Error::Error;
};

}  // namespace trackd
#pragma GCC visibility pop
