target_sources(_core PRIVATE local_judge.cpp)
