target_sources(_core PRIVATE kink_judge.cpp)
