#include "server/tls/tls_files.h"

#include <absl/cleanup/cleanup.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/tls/openssl.h"

namespace trackd {
namespace {

std::string PathOf(const Descriptor& copy) {
  return copy ? fmt::format("/proc/self/fd/{}", copy.get()) : "";
}

// In one step, and under the same number if it has one.
Status Replace(Descriptor& copy, std::string_view content) {
  Descriptor fresh(memfd_create("tls", MFD_CLOEXEC));
  if (!fresh || write(fresh.get(), content.data(), content.size()) != std::ssize(content) ||
      (copy && dup3(fresh.get(), copy.get(), O_CLOEXEC) < 0))
    return FileError("copy", "the certificate", errno);
  if (!copy) copy = std::move(fresh);
  return OkStatus();
}

// The first certificate, if all in the file are whole.
StatusOr<Certificate> ParseChain(const std::string& pem, const std::string& path) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE";
  Certificate first = ParseCertificate(pem);
  for (size_t at = pem.find(kBegin); at != std::string::npos; at = pem.find(kBegin, at + 1)) {
    if (!ParseCertificate(std::string_view(pem).substr(at))) first.reset();
  }
  if (first) return first;
  return Invalid("{} holds no certificate in PEM, or a damaged one; `trackd cert` makes one", path);
}

double ExpiryOf(const X509& certificate) {
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &time);
  return static_cast<double>(timegm(&time));
}

}  // namespace

StatusOr<std::unique_ptr<TlsFiles>> TlsFiles::Open(Paths paths) {
  std::unique_ptr<TlsFiles> files(new TlsFiles(std::move(paths)));
  RETURN_IF_ERROR(files->Load().status());
  return files;
}

void TlsFiles::Refresh() {
  const StatusOr<bool> changed = Load();
  if (changed.value_or(false))
    Log(LogLevel::kInfo, "certificate reloaded", {{"file", paths_.certificate}});
  if (!changed.ok() && changed.status() != last_)
    Log(LogLevel::kWarning, "certificate not reloaded", {{"error", Message(changed.status())}});
  last_ = changed.status();
}

std::string TlsFiles::identity_path() const { return PathOf(identity_); }

std::string TlsFiles::client_authority_path() const { return PathOf(client_authority_); }

StatusOr<bool> TlsFiles::Load() {
  ASSIGN_OR_RETURN(const std::string chain, ReadTextFile(paths_.certificate));
  ASSIGN_OR_RETURN(const std::string key, ReadTextFile(paths_.key));
  std::string authority;
  if (!paths_.client_authority.empty()) {
    ASSIGN_OR_RETURN(authority, ReadTextFile(paths_.client_authority));
  }
  const std::string identity = key + "\n" + chain;
  if (identity + authority == loaded_) return false;

  const absl::Cleanup forget_errors = ERR_clear_error;
  ASSIGN_OR_RETURN(const Certificate certificate, ParseChain(chain, paths_.certificate));
  const PrivateKey parsed_key = ParsePrivateKey(key);
  if (!parsed_key)
    return Invalid("{} holds no private key in PEM, or the key has a password", paths_.key);
  if (X509_check_private_key(certificate.get(), parsed_key.get()) != 1)
    return Invalid("{} is not the key of {}; give the two that belong together", paths_.key,
                   paths_.certificate);
  if (ExpiryOf(*certificate) < WallTime())
    return Invalid("{} has expired; `trackd cert` renews it", paths_.certificate);
  if (!paths_.client_authority.empty()) {
    RETURN_IF_ERROR(ParseChain(authority, paths_.client_authority).status());
    RETURN_IF_ERROR(Replace(client_authority_, authority));
  }
  RETURN_IF_ERROR(Replace(identity_, identity));
  expires_at_ = ExpiryOf(*certificate);
  ++version_;
  loaded_ = identity + authority;
  return true;
}

}  // namespace trackd
