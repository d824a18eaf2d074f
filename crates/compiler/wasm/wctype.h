#pragma once
static inline int iswspace(int letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}
