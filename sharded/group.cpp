#include "sharded/group.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <iterator>
#include <map>
#include <mutex>
#include <new>
#include <span>
#include <string_view>

#include <fmt/ranges.h>

#include <weft/interpreter.hpp>

namespace weft::sharded {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::int64_t, Group> groups;
  std::int64_t last_number = 0;
};

/// Never destroyed, since the host may end MPI as it exits.
Registry& registry() {
  static Registry& all = *new Registry;
  return all;
}

void require_running() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0)
    throw CommunicationError("sharded arrays work only between MPI_Init and MPI_Finalize");
}

/// MPI calls it when the host frees a communicator.
int forget(MPI_Comm /*host*/, int /*key*/, void* attribute, void* /*state*/) {
  Group group = *static_cast<Group*>(attribute);
  {
    const std::lock_guard lock(registry().mutex);
    registry().groups.erase(group.number);
  }
  // Ending NCCL stops what it still has to send.
  if (group.nccl != nullptr) MPI_Barrier(group.communicator);
  return MPI_Comm_free(&group.communicator);
}

int attribute_key() {
  static const int key = [] {
    int made = 0;
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &made, nullptr));
    return made;
  }();
  return key;
}

std::uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

/// A type of exception that can be thrown again on another rank.
struct ErrorKind {
  bool (*holds)(const std::exception&);
  std::exception_ptr (*make)(const std::string&);
};

template <class... Errors>
constexpr std::array kinds_of{ErrorKind{
    [](const std::exception& x) { return dynamic_cast<const Errors*>(&x) != nullptr; },
    [](const std::string& message) { return std::make_exception_ptr(Errors(message)); }}...};

/// Each comes before its bases, and the last stands for all others.
constexpr std::array error_kinds =
    kinds_of<ShapeError, DTypeError, IndexError, LinAlgError, ValueError, MissingLibrary,
             TraceError, CompileError, DeviceError, OutOfMemory, IOError, InternalError,
             CommunicationError, Error>;

/// The row in `error_kinds` as one character, and then the message.
std::string encoded(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const std::bad_alloc&) {
  return encoded(std::make_exception_ptr(OutOfMemory("out of memory")));
} catch (const std::exception& error) {
  const auto* kind = std::find_if(error_kinds.begin(), error_kinds.end() - 1,
                                  [&](const ErrorKind& x) { return x.holds(error); });
  return static_cast<char>(kind - error_kinds.begin()) + std::string(error.what());
} catch (...) {
  return encoded(std::make_exception_ptr(Error("an exception of an unknown type")));
}

void add_array(Terms& terms, const Array& x, std::string_view first_axis) {
  if (weft::detail::is_being_traced(x)) {
    fail<TraceError>(terms.operation.c_str(),
                     "sharded operations cannot be traced. Compile the function that is given to "
                     "map, and write plain C++ loops");
  }
  const Shape shape = x.shape();
  const std::span extents =
      std::span(shape.data(), shape.size()).subspan(first_axis.empty() ? 0 : 1);
  fmt::format_to(std::back_inserter(terms.dtypes), " {}", x.dtype());
  fmt::format_to(std::back_inserter(terms.shapes), " ({}{}{})", first_axis,
                 first_axis.empty() || extents.empty() ? "" : ", ", fmt::join(extents, ", "));
}

}  // namespace

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw CommunicationError(fmt::format("MPI failed: {}", std::string_view(text.data(), length)));
}

void Terms::add_whole(const Array& x) { add_array(*this, x, ""); }

void Terms::add_rows(const Array& x) {
  if (x.ndim() == 0) fail<ShapeError>(operation.c_str(), "a 0-d array has no rows to split");
  add_array(*this, x, "rows");
}

void Terms::add(const Partition& partition) {
  const std::vector<std::int64_t>& offsets = partition.offsets;
  const std::string_view bytes(reinterpret_cast<const char*>(offsets.data()),
                               std::span(offsets).size_bytes());
  fmt::format_to(std::back_inserter(shapes), " of {} rows in partition {:x}", offsets.back(),
                 hash_of(bytes));
}

void Terms::add_setting(std::int64_t setting) {
  fmt::format_to(std::back_inserter(operation), " [{}]", setting);
}

Group& Group::of(MPI_Comm host) {
  require_running();
  if (host == MPI_COMM_NULL) throw CommunicationError("the communicator is MPI_COMM_NULL");
  void* known = nullptr;
  int found = 0, joins_two_groups = 0;
  check(MPI_Comm_get_attr(host, attribute_key(), static_cast<void*>(&known), &found));
  if (found != 0) return *static_cast<Group*>(known);
  check(MPI_Comm_test_inter(host, &joins_two_groups));
  if (joins_two_groups != 0) throw CommunicationError("an intercommunicator cannot hold an array");

  Group group;
  check(MPI_Comm_dup(host, &group.communicator));
  check(MPI_Comm_set_errhandler(group.communicator, MPI_ERRORS_RETURN));
  check(MPI_Comm_rank(group.communicator, &group.rank));
  check(MPI_Comm_size(group.communicator, &group.size));
  const std::lock_guard lock(registry().mutex);
  group.number = ++registry().last_number;
  Group& kept = registry().groups[group.number] = group;
  check(MPI_Comm_set_attr(host, attribute_key(), &kept));
  return kept;
}

Group& Group::of(const Partition& partition) {
  require_running();
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().groups.find(partition.communicator);
  if (found == registry().groups.end())
    throw CommunicationError("this sharded array has no communicator, or it has been freed");
  return found->second;
}

bool Group::agree(const char* operation, const std::function<void(Terms&)>& work) const {
  Terms terms{operation};
  std::exception_ptr failure;
  try {
    work(terms);
    if (const int depth = weft::detail::derivative_depth(); depth > 0)
      terms.operation += fmt::format(" in a derivative of order {}", depth);
  } catch (...) {
    failure = std::current_exception();
  }
  // The greatest of a word and of its complement say whether all ranks have the same.
  const std::array hashes{hash_of(terms.operation), hash_of(terms.dtypes), hash_of(terms.shapes)};
  std::array<std::uint64_t, 8> most{
      hashes[0],  hashes[1],  hashes[2],  ~hashes[0],
      ~hashes[1], ~hashes[2], terms.flag, static_cast<std::uint64_t>(failure ? size - rank : 0)};
  check(MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_UINT64_T, MPI_MAX, communicator));
  const auto differs = [&](int k) { return most[k] != ~most[k + 3]; };
  if (most[7] > 0) raise_failure(size - static_cast<int>(most[7]), failure);
  if (differs(0)) raise_difference<ValueError>(operation, "calls", ' ' + terms.operation);
  if (differs(1)) raise_difference<DTypeError>(operation, "dtypes", terms.dtypes);
  if (differs(2)) raise_difference<ShapeError>(operation, "shapes", terms.shapes);
  return most[6] != 0;
}

Array Group::make(const char* operation, const std::function<Array()>& work) const {
  Array result;
  agree(operation, [&](Terms& /*terms*/) { result = work(); });
  return result;
}

std::string Group::text_of(int owner, std::string own) const {
  auto length = static_cast<int>(own.size());
  check(MPI_Bcast(&length, 1, MPI_INT, owner, communicator));
  own.resize(length);
  check(MPI_Bcast(own.data(), length, MPI_CHAR, owner, communicator));
  return own;
}

// All ranks throw the first one's type, so that they all come to the same handler.
void Group::raise_failure(int owner, const std::exception_ptr& own) const {
  const std::string text = text_of(owner, rank == owner ? encoded(own) : "");
  std::rethrow_exception(
      error_kinds.at(text[0]).make(fmt::format("{} (on rank {})", text.substr(1), owner)));
}

template <class E>
void Group::raise_difference(const char* operation, const char* what,
                             const std::string& own) const {
  const std::string first = text_of(0, own);
  int other = own != first ? rank : size;
  check(MPI_Allreduce(MPI_IN_PLACE, &other, 1, MPI_INT, MPI_MIN, communicator));
  fail<E>(operation, "the ranks' {} differ: rank 0 has{}, and rank {} has{}", what, first, other,
          text_of(other, own));
}

void together(MPI_Comm communicator, const std::function<void()>& work) {
  Group::of(communicator).agree("together", [&](Terms& /*terms*/) { work(); });
}

}  // namespace weft::sharded
