// Builds messages for users.
#pragma once

#include <sstream>
#include <string>

namespace gdfast {

// Joins its parts, with numbers to three significant digits.
template <class... Parts>
std::string sentence(const Parts&... parts) {
  std::ostringstream text;
  text.precision(3);
  (text << ... << parts);
  return text.str();
}

}  // namespace gdfast
