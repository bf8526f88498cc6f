#include <sys/stat.h>

#include <complex>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>
#include <weft/weft.hpp>

#include "tests/data_file.hpp"
#include "tests/scratch_folder.hpp"

namespace {

using weft::test::fixtures;

namespace wf = weft;
using namespace std::string_literals;
using wf::test::read_file;

void check_block(const wf::Array& x) {
  std::vector<double> expected(24, 1);
  if (x.dtype() != wf::bool_) std::iota(expected.begin(), expected.end(), 0);
  expected[0] = 0;
  CHECK(x.shape() == wf::Shape{2, 3, 4});
  CHECK(x.to_vector<double>() == expected);
}

/// A file of format 1 with any text for its dict.
std::string npy(const std::string& dict, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(dict.size()) + '\0' + dict + data;
}

std::string dict(const std::string& descr, const std::string& shape) {
  return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
}

struct BadFiles {
  wf::test::ScratchFolder scratch;

  std::filesystem::path file(const std::string& bytes) const {
    wf::test::write_file(scratch / "given", bytes);
    return scratch / "given";
  }

  /// The message must name the file and the cause, and come before any array is allocated.
  template <class Load>
  void check_refused(Load load, const std::filesystem::path& path, const std::string& cause) const {
    wf::reset_stats();
    std::string message = "no error";
    try {
      load(path);
    } catch (const wf::IOError& error) {
      message = error.what();
    }
    INFO(message);
    CHECK(message.find(path) != std::string::npos);
    CHECK(message.find(cause) != std::string::npos);
    CHECK(wf::stats().bytes_peak - wf::stats().bytes_live < 1000);
  }
};

TEST_CASE("each version of the format loads") {
  for (const char* name : {"version1.npy", "version2.npy", "version3.npy"}) {
    check_block(wf::load_npy(fixtures / name));
  }
}

TEST_CASE("each dtype loads, in either byte order and either layout") {
  const auto arrays = wf::load_npz(fixtures / "dtypes.npz");
  CHECK(arrays.size() == 48);
  for (const auto& member : arrays) {
    INFO(member.first);
    CHECK(member.first.starts_with(fmt::format("{} ", member.second.dtype())));
    check_block(member.second);
  }
}

TEST_CASE("archives load when stored, zip64, highly compressed or empty") {
  for (const char* name : {"stored.npz", "zip64.npz"}) {
    const auto arrays = wf::load_npz(fixtures / name);
    CHECK(arrays.size() == 3);
    CHECK(arrays.at("scalar").ndim() == 0);
    CHECK(arrays.at("scalar").item<double>() == 2.5);
    CHECK(arrays.at("empty").shape() == wf::Shape{3, 0});
    check_block(arrays.at("a/größe"));
  }
  CHECK(wf::load_npz(fixtures / "zeros.npz").at("zeros").to_vector<double>() ==
        std::vector<double>(1 << 17));
  CHECK(wf::load_npz(fixtures / "none.npz").empty());
}

TEST_CASE_FIXTURE(BadFiles, "headers load as Python 2 and other programs write them") {
  for (const std::string& text :
       {dict("'|u1'", "(1L, 3L)"), dict("u'<u1'", "(1, 3,)"),
        R"({"shape":(1,3),"fortran_order":False,"descr":"u1"})"s, dict("U'B'", "( +1 , 3 )"),
        dict("('|u1', ())", "(1, 3)"), dict("('|u1', (1,))", "(1, 3)"), dict("'u1,'", "(1, 3)"),
        "\t" + dict("'ubyte'", "(1, # rows\r\n\f3)") + "# by hand"}) {
    INFO(text);
    const wf::Array x = wf::load_npy(file(npy(text, "abc, and a second array's bytes")));
    CHECK(x.shape() == wf::Shape{1, 3});
    CHECK(x.to_vector<int>() == std::vector{97, 98, 99});
  }
}

TEST_CASE_FIXTURE(BadFiles, "a dtype may be spelt in any way that NumPy reads, and in no other") {
  const auto spelt = [&](const std::string& descr) {
    return file(npy(dict("'" + descr + "'", "(2,)"), "0123456789abcdef0123456789abcdef"));
  };
  std::istringstream lines(read_file(fixtures / "spellings.txt") +
                           "bool8 |b1 int0 <i8 uint0 <u8 float_ <f8");  // NumPy 1's
  int read = 0;
  for (std::string spelling, usual; lines >> spelling >> usual;) {
    INFO(spelling);
    if (usual == "-") {
      check_refused(wf::load_npy, spelt(spelling), "unsupported dtype '" + spelling + "'");
      continue;
    }
    const wf::Array x = wf::load_npy(spelt(spelling)), expected = wf::load_npy(spelt(usual));
    CHECK(x.dtype() == expected.dtype());
    CHECK(x.to_vector<std::complex<double>>() == expected.to_vector<std::complex<double>>());
    ++read;
  }
  CHECK(read > 150);
}

TEST_CASE_FIXTURE(BadFiles, "any byte but 0 is a true bool") {
  const wf::Array x = wf::load_npy(file(npy(dict("'|b1'", "(3,)"), "\0\2\xff"s)));
  CHECK(x.to_vector<int>() == std::vector{0, 1, 1});
}

TEST_CASE_FIXTURE(BadFiles, "a bad .npy file is an IOError with its cause") {
  std::string many_axes = "(";
  for (int axis = 0; axis < 33; ++axis) many_axes += "1,";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1,2,3\n4,5,6\n7,8,9\n", "not a NumPy"},
      {read_file(fixtures / "stored.npz"), "use load_npz"},
      {"\x93NUMPY\4\0\x10\0\0\0"s, "version 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff{}"s, "4294967295 bytes"},
      {npy(dict("'<f8'", "(1000000000,)"), "1234"), "8000000000 bytes, but 4"},
      {npy(dict("'<f8'", "(4294967296, 4294967296)")), "2^48"},
      {npy(dict("'<f8'", "(0, 4294967296, 4294967296)")), "2^48"},
      {npy(dict("'<f8'", "(99999999999999999999,)")), "an extent"},
      {npy(dict("'<f8'", "(-1,)")), "an extent"},
      {npy(dict("'|u1'", many_axes + ")"), "1"), "32 axes"},
      {npy(dict("'<c32'", "()")), "unsupported dtype '<c32'"},
      {npy(dict("'|O'", "()")), "unsupported dtype '|O'"},
      {npy(dict("'<f16'", "()")), "unsupported dtype '<f16'"},
      {npy(dict("[('a', '<i4')]", "()")), "structured, [('a', '<i4')]"},
      {npy(dict(R"([('a)\'"', '<i4')])", "()")), "structured"},
      {npy(dict("('<f8', (12,))", "()")), "unsupported dtype ('<f8', (12,))"},
      {npy("{'descr': [('a', "), "malformed"},
      {npy("{'descr': '<f8', 'shape': ()}"), "no 'fortran_order'"},
      {npy("{'shape': (), 'shape': ()}"), "unexpected key 'shape'"},
      {npy("{'descr"), "a string"}};
  for (const auto& [bytes, cause] : cases) check_refused(wf::load_npy, file(bytes), cause);
}

TEST_CASE_FIXTURE(BadFiles, "a path that is no regular file is an IOError") {
  REQUIRE(mkfifo((scratch / "pipe").c_str(), 0600) == 0);
  const auto check_paths = [&](auto load) {
    check_refused(load, scratch / "missing", "No such file");
    check_refused(load, scratch.path(), "directory");
    check_refused(load, scratch / "pipe", "not a regular file");
  };
  check_paths(wf::load_npy);
  check_paths(wf::load_npz);
}

TEST_CASE_FIXTURE(BadFiles, "a file cut short anywhere is an IOError") {
  const std::string array = read_file(fixtures / "version2.npy");
  for (std::size_t size = 0; size < array.size(); ++size) {
    check_refused(wf::load_npy, file(array.substr(0, size)), "cut short");
  }
  const std::string archive = read_file(fixtures / "zip64.npz");
  for (std::size_t size = 0; size < archive.size(); size += 7) {
    check_refused(wf::load_npz, file(archive.substr(0, size)), size ? "cut short" : "empty");
  }
}

TEST_CASE("an archive's arrays load beside members that Weft has no dtype for") {
  const std::map<std::string, wf::Array> arrays = wf::load_npz(fixtures / "mixed.npz");
  CHECK(arrays.size() == 2);
  CHECK(arrays.at("first").to_vector<int>() == std::vector{0, 1, 2});
  CHECK(arrays.at("last").to_vector<double>() == std::vector{0.5, 1.5});
}

TEST_CASE_FIXTURE(BadFiles, "asking for such a member is an IOError that names it and its dtype") {
  const std::map<std::string, std::string> causes{
      {"format", "'format.npy': unsupported dtype '|S3'"},
      {"text", "'text.npy': unsupported dtype '<U5'"},
      {"objects", "'objects.npy': unsupported dtype '|O'"},
      {"z", "'z.npy': unsupported dtype '<c32'"},
      {"records",
       "'records.npy': unsupported dtype: structured, [('a', '<i4'), ('b', '<f8', (2,))]"},
      {"dates", "'dates.npy': unsupported dtype '<M8[D]'"},
      {"deep", "'deep.npy': its shape has more than 32 axes"},
      {"notes.json", "'notes.json': not a NumPy"},
      {"marker", "'marker': it is empty"}};
  const std::filesystem::path path = fixtures / "mixed.npz";
  wf::Npz arrays = wf::load_npz(path);
  CHECK(arrays.unsupported.size() == causes.size());
  for (const auto& member : causes) {
    const std::string& name = member.first;
    check_refused([&](auto) { arrays.at(name); }, path, member.second);
    check_refused([&](auto) { return std::as_const(arrays).at(name); }, path, member.second);
    check_refused([&](auto) { arrays[name]; }, path, member.second);
  }
  CHECK(arrays.size() == 2);

  CHECK_THROWS_AS(arrays.at("absent"), std::out_of_range);
  arrays["new"] = arrays["first"];
  arrays.insert_or_assign("text", arrays.at("new"));
  CHECK(arrays["text"].size() == 3);
}

TEST_CASE_FIXTURE(BadFiles, "a bad member is an IOError that names it") {
  check_refused(wf::load_npz, fixtures / "version1.npy", "not a zip archive");

  std::string altered = read_file(fixtures / "stored.npz");
  altered[altered.find("\x93NUMPY") + 130] ^= 1;
  check_refused(wf::load_npz, file(altered), "member 'scalar.npy': CRC");

  std::string other_dtype = read_file(fixtures / "stored.npz");
  other_dtype.replace(other_dtype.find("<f8"), 3, "<c8");
  check_refused(wf::load_npz, file(other_dtype), "member 'scalar.npy': CRC");

  // The member claims a megabyte, as its header does, but its stream stops early.
  std::string stopped = read_file(fixtures / "zeros.npz");
  constexpr std::size_t compressed_size_field = 20;
  stopped.replace(stopped.rfind("PK\1\2") + compressed_size_field, 2, "\0\1"s);
  check_refused(wf::load_npz, file(stopped), "member 'zeros.npy'");
}

TEST_CASE_FIXTURE(BadFiles, "a randomly damaged file either loads or is an IOError") {
  std::mt19937 random(1);
  const auto count_refusals = [&](auto load, const std::string& intact) {
    int refused = 0;
    for (int round = 0; round < 1500; ++round) {
      std::string bytes = intact;
      for (int i = 0; i <= round % 3; ++i) {
        const char syntax = "0123456789(),'{}: L-"[random() % 20];
        bytes[random() % bytes.size()] = round % 2 ? syntax : static_cast<char>(random());
      }
      try {
        load(file(bytes));
      } catch (const wf::IOError&) {
        ++refused;
      }
    }
    return refused;
  };
  wf::reset_stats();
  CHECK(count_refusals(wf::load_npy, read_file(fixtures / "version3.npy")) > 500);
  CHECK(count_refusals(wf::load_npz, read_file(fixtures / "zip64.npz")) > 500);
  CHECK(wf::stats().bytes_peak - wf::stats().bytes_live < 1000);
}

}  // namespace
