// The entry point of the test programs.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "scratch_folder.hpp"

namespace {

unsigned cases_chosen = 1;

/// Counts the cases that the filters leave, so that renaming one cannot turn it off unseen.
struct Census : doctest::IReporter {
  explicit Census(const doctest::ContextOptions& /*options*/) {}

  void test_run_end(const doctest::TestRunStats& stats) override {
    cases_chosen = stats.numTestCasesPassingFilters;
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*error*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*check*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};
DOCTEST_REGISTER_LISTENER("census", 0, Census);

}  // namespace

int main(int argc, char** argv) {
  // The tests never touch the user's kernel cache. WEFT_TEST_CACHE_DIR keeps one between runs.
  const weft::test::ScratchFolder scratch;
  const char* kept = std::getenv("WEFT_TEST_CACHE_DIR");
  setenv("WEFT_CACHE_DIR", kept ? kept : scratch.path().c_str(), 1);
  const int status = doctest::Context(argc, argv).run();
  if (cases_chosen == 0) std::fputs("no test case matches\n", stderr);
  return cases_chosen == 0 ? EXIT_FAILURE : status;
}
