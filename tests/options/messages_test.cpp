#include "options/messages.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "options/table.hpp"

namespace ctrecon {
namespace {

constexpr const char* kMentions =
    "`source_to_axis`, `overwrite`, `sync`, `find_axis`, `beam=parallel`, `roll=0.5`, `views=:90|slice(90)`";

TEST(OptionNames, AreFlagsByDefault) {
  EXPECT_EQ(with_option_names(kMentions),
            "--sod, --overwrite, --no-sync, --center-column auto, --beam parallel, --roll 0.5, --views :90");
}

// The setting lasts for the process, so this test changes it in a process of its own.
TEST(OptionNames, AreKeywordsForPython) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto print_keywords = [] {
    use_keywords_in_messages();
    std::fputs(with_option_names(kMentions).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(print_keywords(), testing::ExitedWithCode(0),
              "^source_to_axis, overwrite=True, sync=False, find_axis=True, beam='parallel', roll=0.5, "
              "views=slice\\(90\\)$");
}

TEST(OptionNames, LeaveTheUsersTextAsItIs) {
  EXPECT_EQ(format_message("{} exists; add `overwrite`", "`roll` {} --sod.h5"),
            "`roll` {} --sod.h5 exists; add --overwrite");
  EXPECT_EQ(format_message("try `open_beam={}`", "`rings`"), "try --open-beam `rings`");
}

}  // namespace
}  // namespace ctrecon
