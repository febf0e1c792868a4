#include "storage/packs/s3/bucket.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <pugixml.hpp>

#include <algorithm>
#include <random>
#include <thread>

#include "base/text.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {
namespace {

constexpr int kTries = 6;
constexpr Seconds kFirstPause{0.1};
// Of tries that run into a timeout.
constexpr Seconds kLongestRequest{30};

// Such as "Code" or "Message", of an error.
std::string ErrorField(const HttpResponse& response, const char* name) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.child("Error").child_value(name);
}

bool MayPass(const HttpResponse& response) {
  return (response.code >= 500 && response.code != 501 && response.code != 507) ||
         response.code == 408 || response.code == 409 || response.code == 429 ||
         (response.code == 400 && ErrorField(response, "Code") == "RequestTimeout");
}

bool IsBucketName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
}

StatusOr<std::string> BaseUrl(std::string endpoint, const std::string& region,
                              const std::string& bucket) {
  if (endpoint.empty()) {
    const std::string host =
        fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificate does not cover a name with dots.
    return bucket.find('.') == std::string::npos ? fmt::format("https://{}.{}", bucket, host)
                                                 : fmt::format("https://{}/{}", host, bucket);
  }
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://"))
    return Invalid("the S3 endpoint is {}; write https://HOST:PORT", Quoted(endpoint));
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return fmt::format("{}/{}", endpoint, bucket);
}

}  // namespace

StatusOr<std::unique_ptr<Bucket>> Bucket::Open(const Options& options) {
  std::string path = options.url.starts_with(kS3Scheme) ? options.url.substr(kS3Scheme.size()) : "";
  if (!path.ends_with('/')) path += '/';
  const std::string bucket = path.substr(0, path.find('/'));
  if (!IsBucketName(bucket) || std::ranges::any_of(std::array{"//", "/./", "/../"}, [&](auto odd) {
        return path.find(odd) != std::string::npos;
      }))
    return Invalid("{} is not an S3 location; write s3://BUCKET/PREFIX", Quoted(options.url));
  ASSIGN_OR_RETURN(AwsSettings settings, FindAwsSettings());
  ASSIGN_OR_RETURN(std::string base_url,
                   BaseUrl(options.endpoint.empty() ? settings.endpoint : options.endpoint,
                           settings.region, bucket));
  return std::unique_ptr<Bucket>(new Bucket(options, std::move(settings), std::move(base_url),
                                            path.substr(bucket.size() + 1)));
}

Bucket::Bucket(Options options, AwsSettings settings, std::string base_url, std::string prefix)
    : options_(std::move(options)),
      settings_(std::move(settings)),
      base_url_(std::move(base_url)),
      prefix_(std::move(prefix)),
      credentials_(options_.use_instance_role) {}

Status Bucket::Put(std::string_view name, std::string_view bytes) {
  ASSIGN_OR_RETURN(const HttpResponse response,
                   Send({.method = "PUT", .url = UrlOf(name), .body = bytes}));
  return response.code == 200 ? OkStatus() : Refusal("write to", response);
}

StatusOr<std::string> Bucket::Get(std::string_view name, int64_t offset, size_t size) {
  ASSIGN_OR_RETURN(
      HttpResponse response,
      Send({.url = UrlOf(name),
            .headers = {fmt::format("range: bytes={}-{}", offset, offset + size - 1)}}));
  if (response.code == 206) return std::move(response.body);
  // HTTP lets a server pass over the range.
  if (response.code == 200)
    return response.body.substr(std::min<size_t>(offset, response.body.size()), size);
  if (response.code == 416) return "";
  // Not for any 404: a missing bucket or a wrong endpoint must not pass for damage.
  if (response.code == 404 && ErrorField(response, "Code") == "NoSuchKey")
    return NotFound("{} has no {}", options_.url, name);
  return Refusal("read from", response);
}

Status Bucket::Delete(std::string_view name) {
  ASSIGN_OR_RETURN(const HttpResponse response, Send({.method = "DELETE", .url = UrlOf(name)}));
  if (response.code == 204 || response.code == 200 || ErrorField(response, "Code") == "NoSuchKey")
    return OkStatus();
  return Refusal("delete from", response);
}

StatusOr<std::vector<Bucket::Object>> Bucket::List() {
  std::vector<Object> objects;
  for (std::string from;;) {
    ASSIGN_OR_RETURN(const HttpResponse response,
                     Send({.url = fmt::format("{}/?{}delimiter=%2F&list-type=2&prefix={}",
                                              base_url_, from, UrlEncoded(prefix_))}));
    pugi::xml_document document;
    const bool parsed = document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node page = document.child("ListBucketResult");
    if (response.code != 200 || !parsed || !page) return Refusal("list", response);
    for (const pugi::xml_node object : page.children("Contents")) {
      const std::string key = object.child_value("Key");
      if (key.starts_with(prefix_))
        objects.push_back({key.substr(prefix_.size()), object.child("Size").text().as_llong()});
    }
    // A page may be short, or empty, and still not be the last.
    if (!page.child("IsTruncated").text().as_bool()) return objects;
    const std::string token = page.child_value("NextContinuationToken");
    if (token.empty()) return Refusal("list", response);
    from = fmt::format("continuation-token={}&", UrlEncoded(token));
  }
}

std::string Bucket::UrlOf(std::string_view name) const {
  return fmt::format("{}/{}{}", base_url_, absl::StrReplaceAll(UrlEncoded(prefix_), {{"%2F", "/"}}),
                     UrlEncoded(name));
}

StatusOr<HttpResponse> Bucket::Send(HttpRequest request) {
  ASSIGN_OR_RETURN(const AwsCredentials credentials, credentials_.Get());
  request.signer = {settings_.region, credentials.key_id, credentials.secret};
  request.authorities_file = settings_.authorities_file;
  request.headers.push_back("x-amz-content-sha256: " + Digest::Of(request.body).hex());
  if (!credentials.session_token.empty())
    request.headers.push_back("x-amz-security-token: " + credentials.session_token);

  const Stopwatch trying;
  for (int tries = 1;; ++tries) {
    StatusOr<HttpResponse> response = SendHttp(request);
    if (response.ok() && (response->code == 400 || response->code == 403)) credentials_.Doubt();
    const bool is_last = tries == kTries || trying.elapsed() > kLongestRequest;
    if (response.ok() && (is_last || !MayPass(*response))) return response;
    if (is_last)
      return MakeError(StatusCode::kUnavailable, "cannot reach {}: {}", options_.url,
                       Message(response.status()));
    std::random_device random;
    std::this_thread::sleep_for(kFirstPause * (1 << tries) *
                                std::uniform_real_distribution(0.25, 0.5)(random));
  }
}

Status Bucket::Refusal(std::string_view action, const HttpResponse& response) const {
  const std::string code = ErrorField(response, "Code");
  std::string_view remedy = "check the endpoint";
  if (code == "NoSuchBucket") {
    remedy = "create the bucket";
  } else if (response.code == 301 || code == "AuthorizationHeaderMalformed") {
    remedy = "set AWS_REGION to the bucket's region";
  } else if (code == "RequestTimeTooSkewed") {
    remedy = "correct this machine's clock";
  } else if (response.code == 403 || code == "ExpiredToken") {
    remedy =
        "check the credentials, and that they have permission to list, get, put and delete objects "
        "there";
  } else if (response.code >= 429) {
    remedy = "check that the S3 service is healthy and not overloaded";
  }
  return MakeError(StatusCode::kUnavailable, "cannot {} {}: HTTP {} {} {}; {}", action,
                   options_.url, response.code, Printable(code),
                   Quoted(ErrorField(response, "Message")), remedy);
}

}  // namespace trackd
