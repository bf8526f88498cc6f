// The fields of a plain struct, which C++20 can count and bind but not name.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace weft::detail {

inline constexpr std::size_t most_fields = 24;

template <std::size_t>
struct AnyField {
  template <class T>
  operator T() const;
};

template <class Derived>
struct AnyBase {
  template <class T>
    requires(std::is_base_of_v<T, Derived> && !std::same_as<T, Derived>)
  operator T() const;
};

template <class T, std::size_t... k>
constexpr std::size_t count_fields(std::index_sequence<k...> /*known*/ = {}) {
  if constexpr (sizeof...(k) <= most_fields && requires { T{AnyField<k>()..., AnyField<0>()}; }) {
    return count_fields<T>(std::make_index_sequence<sizeof...(k) + 1>());
  } else {
    return sizeof...(k);
  }
}

/// False where the field is a C array, whose elements have then been counted as fields.
template <class T, std::size_t... before, std::size_t... after>
constexpr bool is_one_field(std::index_sequence<before...> /*before*/,
                            std::index_sequence<after...> /*after*/) {
  return requires { T{AnyField<before>()..., {}, AnyField<after>()...}; };
}

template <class T, std::size_t... k>
constexpr bool has_plain_fields(std::index_sequence<k...> /*fields*/) {
  return (is_one_field<T>(std::make_index_sequence<k>(),
                          std::make_index_sequence<sizeof...(k) - k - 1>()) &&
          ...);
}

/// A struct with no base, constructor, C array, reference or const field.
template <class T>
concept PlainStruct =
    std::is_class_v<T> && std::is_aggregate_v<T> && std::is_move_assignable_v<T> &&
    (!requires { T{AnyBase<T>()}; }) && count_fields<T>() <= most_fields &&
    (std::is_empty_v<T> || count_fields<T>() > 0) &&
    has_plain_fields<T>(std::make_index_sequence<count_fields<T>()>());

/// `visit(fields...)`
template <class T, class Visit>
auto visit_fields(T& whole, Visit visit) {
  constexpr std::size_t count = count_fields<std::remove_const_t<T>>();
  if constexpr (count == 0) return visit();
#define WEFT_FIELDS(n, ...)      \
  if constexpr (count == (n)) {  \
    auto& [__VA_ARGS__] = whole; \
    return visit(__VA_ARGS__);   \
  }
  WEFT_FIELDS(1, a)
  WEFT_FIELDS(2, a, b)
  WEFT_FIELDS(3, a, b, c)
  WEFT_FIELDS(4, a, b, c, d)
  WEFT_FIELDS(5, a, b, c, d, e)
  WEFT_FIELDS(6, a, b, c, d, e, f)
  WEFT_FIELDS(7, a, b, c, d, e, f, g)
  WEFT_FIELDS(8, a, b, c, d, e, f, g, h)
  WEFT_FIELDS(9, a, b, c, d, e, f, g, h, i)
  WEFT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  WEFT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  WEFT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  WEFT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  WEFT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  WEFT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  WEFT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  WEFT_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  WEFT_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  WEFT_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  WEFT_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  WEFT_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  WEFT_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  WEFT_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  WEFT_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef WEFT_FIELDS
}

}  // namespace weft::detail
