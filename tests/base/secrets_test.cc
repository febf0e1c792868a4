#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/secrets/blanking.h"
#include "base/text.h"

namespace trackd {
namespace {

// A case is written once: what stands between « and » is to become stars.
struct MarkedText {
  explicit MarkedText(std::string_view marked) {
    for (bool inside = false; !marked.empty();) {
      if (marked.starts_with("«") || marked.starts_with("»")) {
        inside = !inside;
        marked.remove_prefix(std::string_view("«").size());
        continue;
      }
      given += marked.front();
      blanked += inside ? '*' : marked.front();
      marked.remove_prefix(1);
    }
  }

  std::string given;
  std::string blanked;
};

std::vector<std::string> WordsBetweenBars(const std::string& line) {
  const std::vector<std::string_view> words = Split(line, '|');
  return {words.begin(), words.end()};
}

constexpr std::string_view kRandom = "q7Zx91Lm24Rt68YbW3kP";

TEST(Secrets, AreKnownByNameAndValue) {
  struct Case {
    std::string_view name;
    std::string_view value;
    bool secret;
  };
  for (const auto& [name, value, secret] : std::vector<Case>{
           {"password", "x", true},
           {"PGPASSWORD", "open sesame", true},
           {"db.passwd", "1234", true},
           {"db_pass", "abc", true},
           {"--api-key", "abc", true},
           {"hub.APIKey2", "abc", true},
           {"wandb.key", "abc", true},
           {"AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", true},
           {"clientSecret", "abc", true},
           {"headers.Authorization", "Basic dTpw", true},
           {"token", "abc", true},
           {"hub_token", "abc", true},
           {"vault_token", "s.x81k2", true},
           {"use_auth_token", kRandom, true},
           {"api_key_prod", kRandom, true},
           {"secrets.db", "hunter2", true},
           {"auth", "ana:hunter2", true},

           {"max_tokens", "512", false},
           {"max_new_tokens", kRandom, false},
           {"eos_token", "</s>", false},
           {"pad_token", "endoftext50256", false},
           {"think_token", "<|think_start|>", false},
           {"pool_token", "mean", false},
           {"token", "[CLS]", false},
           {"token", "50256", false},
           {"loss_weights.token", "0.125", false},
           {"token_id", kRandom, false},
           {"token_pooling", "mean_of_last_4", false},
           {"tokenizer", "bert-base-uncased", false},
           {"key", kRandom, false},
           {"cache_key", kRandom, false},
           {"monkey", kRandom, false},
           {"use_auth_token", "True", false},
           {"use_auth_token", "train.py", false},
           {"hub_token", "None", false},
           {"api_key", "${oc.env:KEY}", false},
           {"api_key", "???", false},
           {"api_key", "", false},
           {"api_key_env", "OPENAI_API_KEY", false},
           {"password_file", "pw", false},
           {"secret_length", "32", false},
           {"GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/job.json", false},
           {"PWD", "/home/ana/vision", false},
           {"forward_pass", "recompute2", false},
           {"auth", "basic", false},
           {"author", "ana_lopez_1990", false},
       }) {
    EXPECT_EQ(IsSecretValue(SuspicionOf(name), value), secret) << name << " = " << value;
  }
}

TEST(Secrets, InACommand) {
  for (const char* marked : {
           "train.py|--hub-token|«abc»|--max-tokens|512|data",
           "--password=«two words»|--eos-token=</s>",
           "-password|«abc»|-p|abc",
           "--api-key|«-q7Zx91Lm24Rt68YbW3kP»|«r7Zx91Lm24Rt68YbW3kP»|input",
           "--use-auth-token|--lr|0.1|--use_auth_token|train.py|--token|--seed|7",
           "db.password=«a,b;c»|++wandb.api_key=«abc»|model.key=abc",
           "db.password='«a b»'|+db={user:ana,password:«abc»}",
           "--set|db.password=«abc»|--set=db.password=«abc»|--env=HF_TOKEN=«abc»",
           "--config|{\"api_key\": \"«abc»\", \"lr\": 1}",
           "sh|-c|HF_TOKEN=«abc» python train.py --password «abc» --lr 1",
           "--dsn|host=db password=«abc» user=ana",
           "--storage=postgresql://ana:«pw»@db:5432/x|redis://:«p@ss»@cache",
           "-H|Authorization: Bearer «q7Zx91Lm24Rt68YbW3kP»",
           "--token|hf_«aBcDeFgHiJkLmNoPqRsTuVwXyZaBcDeFgH»",
           "--prompt|Keep the secret: be kind",
       }) {
    const MarkedText text(marked);
    EXPECT_EQ(Blanker().Command(WordsBetweenBars(text.given)), WordsBetweenBars(text.blanked));
  }
}

TEST(Secrets, InJsonAtAnyDepth) {
  for (const char* marked : {
           R"({"lr": 1.50, "big": 123456789012345678901234567890, "text": "\u00e9\n"})",
           R"({"a": [{"b": {"password": "«abc»", "user": "ana"}}], "tokenizer": {"token": "<s>"}})",
           R"({"wandb": {"key": "«abc»"}, "sort": {"key": "abc"}, "use_auth_token": true})",
           R"({"api_key": ["«abc»", "«def»", null], "name": "abc"})",
           R"({"password": {"length": 8}, "argv": ["--password", "«abc»", "--lr", "1"]})",
           R"({"overrides": ["db.password=«abc»"], "url": "https://u:«abc»@host/x"})",
           R"({"password": "«cut short»")",
           R"(]}, "a" {{[)",
       }) {
    const MarkedText text(marked);
    EXPECT_EQ(Blanker().Json("config", text.given), text.blanked);
  }
  EXPECT_EQ(Blanker().Json("password", "123456"), R"("******")");
  EXPECT_EQ(Blanker().Json("password", R"("a\"b\\")"), R"("****")");
}

TEST(Secrets, InProseHoweverItIsCut) {
  const std::vector<std::string> known = {"hunter2", "train", "1234", "two\nlines-of-it"};
  for (const char* marked : {
           "train loss 0.1234, token: the, password=args.password, hunter\n",
           "it is «hunter2», «hunter2»",
           "Namespace(password='«train»', mode='train') {'pwd': 1, 'api_key': '«1234»'}\n",
           "a «two\nlines-of-it» b\n",
           "using hf_«aBcDeFgHiJkLmNoPqRsTuVwXyZaBcDeFgH» and hf_hub_download\n",
           "\033[32mghp_«q7Zx91Lm24Rt68YbW3kPq7Zx91Lm24Rt68Yb»\033[0m\n",
           "sk-«q7Zx91Lm24Rt68YbW3kP» sk-learn-baseline-model-v2 task-q7Zx91Lm24Rt68YbW3kP\n",
           "AKIA«IOSFODNN7EXAMPLE» AKIAVLGASGGIGQPLSLLLKNSPLV\n",
           "eyJ«hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dBjftJeZ4CVP»",
           "cannot reach mysql://ana@x.org:«p/w#1»@db/x or https://«q7Zx91Lm24Rt68YbW3kP»@host\n",
           "http://host:8080/a@b ssh://git@host:22/x docker://ubuntu:22.04@sha256:ab\n",
           "GET https://b.s3/x?X-Amz-Signature=«0a1b2c3d»&page=2&token=«abc» failed\n",
           "api_key: «q7Zx91Lm24Rt68YbW3kP»\ncommit: q7Zx91Lm24Rt68YbW3kP\n",
           ("-----BEGIN PRIVATE KEY-----«\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n»"
            "-----END PRIVATE KEY-----\n"),
       }) {
    const MarkedText text(marked);
    EXPECT_EQ(Blanker(known).Prose(text.given), text.blanked);
    for (size_t size = 1; size <= text.given.size(); ++size) {
      StreamBlanker stream;
      std::string passed;
      for (size_t at = 0; at < text.given.size(); at += size)
        passed += stream.Pass(text.given.substr(at, size), known);
      EXPECT_EQ(passed + stream.Flush(known), text.blanked) << "in pieces of " << size;
    }
  }
}

TEST(Secrets, AStreamHoldsBackOnlyWhatMayStartOne) {
  const std::vector<std::string> known = {"hunter2"};
  StreamBlanker stream;
  EXPECT_EQ(stream.Pass("epoch 3: loss=0.25", known), "epoch 3: loss=0.25");
  EXPECT_EQ(stream.Pass(" hunt", known), " ");
  EXPECT_EQ(stream.Pass("ing", known), "hunting");
}

}  // namespace
}  // namespace trackd
