#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string_view>

namespace trackd {

// Smart pointers for OpenSSL's objects, and PEM parsing.

template <auto kFree>
struct Freeing {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};

using Certificate = std::unique_ptr<X509, Freeing<X509_free>>;
using PrivateKey = std::unique_ptr<EVP_PKEY, Freeing<EVP_PKEY_free>>;
using Buffer = std::unique_ptr<BIO, Freeing<BIO_free>>;

inline Buffer BufferOver(std::string_view text) {
  return Buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Both return the first one in `pem`, or null if there is none. A key with a password counts as
// none.
inline Certificate ParseCertificate(std::string_view pem) {
  return Certificate(PEM_read_bio_X509(BufferOver(pem).get(), nullptr, nullptr, nullptr));
}
inline PrivateKey ParsePrivateKey(std::string_view pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return PrivateKey(PEM_read_bio_PrivateKey(BufferOver(pem).get(), nullptr, no_password, nullptr));
}

}  // namespace trackd
