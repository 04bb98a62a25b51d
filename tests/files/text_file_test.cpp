#include "files/text_file.hpp"

#include "support/refusal.hpp"

namespace ctrecon {
namespace {

using namespace std::string_literals;

std::string decoded(const std::string& bytes) { return decode_text(bytes, "table.txt"); }

TEST(DecodeText, ReadsEachEncodingAsTheSameText) {
  const std::string text = "5 µm\r\n9°";
  EXPECT_EQ(decoded(text), text);
  EXPECT_EQ(decoded("\xef\xbb\xbf" + text), text);
  EXPECT_EQ(decoded("5 \xb5m\r\n9\xb0"), text);
  EXPECT_EQ(decoded("\xff\xfe\x35\0 \0\xb5\0m\0\r\0\n\0\x39\0\xb0\0"s), text);
  EXPECT_EQ(decoded("\xfe\xff\0\x35\0 \0\xb5\0m\0\r\0\n\0\x39\0\xb0"s), text);
}

TEST(DecodeText, ReadsCharactersBeyondLatin1) {
  const std::string text = "\u2212\U0001d703";  // a minus sign and a mathematical theta
  EXPECT_EQ(decoded(text), text);
  EXPECT_EQ(decoded("\xff\xfe\x12\x22\x35\xd8\x03\xdf"), text);
}

TEST(DecodeText, ReadsEveryLatin1ByteAsItsCodePoint) {
  for (int code = 0x80; code <= 0xff; ++code) {
    const std::string utf8{static_cast<char>(0xc0 | code >> 6), static_cast<char>(0x80 | (code & 0x3f))};
    EXPECT_EQ(decoded("12 "s + static_cast<char>(code)), "12 " + utf8) << code;
  }
}

TEST(DecodeText, OneLatin1ByteAtTheEndDecidesForTheWholeFile) {
  const std::string blanks(1 << 20, ' ');
  EXPECT_TRUE(decoded("°" + blanks + "\xb0") == "Â°" + blanks + "°");
}

TEST(DecodeText, AnEmptyFileIsEmptyText) {
  for (const char* bytes : {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) EXPECT_EQ(decoded(bytes), "");
  EXPECT_EQ(decoded("7"), "7");
}

TEST(DecodeText, RefusesBinaryAndDamagedFiles) {
  const auto expect_refusal = [](const std::string& bytes, const char* defect) {
    EXPECT_THAT([&] { decoded(bytes); }, IsRefusedWith("table.txt is not text")) << defect;
  };
  expect_refusal("12\0 34"s, "a NUL byte");
  expect_refusal("1234\0"s, "a NUL byte at the end");
  expect_refusal("\x31\0\x32\0"s, "UTF-16 without a byte-order mark");
  expect_refusal("\xff\xfe\x31\0\x32"s, "UTF-16 of odd length");
  expect_refusal("\xff\xfe\x31\0\x35\xd8"s, "half of a surrogate pair");
  expect_refusal("\xef\xbb\xbf 90\xb0", "Latin-1 after the byte-order mark of UTF-8");
}

}  // namespace
}  // namespace ctrecon
