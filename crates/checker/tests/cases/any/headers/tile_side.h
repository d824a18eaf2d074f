constexpr int SIDE = 32;
