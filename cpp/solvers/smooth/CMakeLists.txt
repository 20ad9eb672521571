target_sources(_core PRIVATE smooth_judge.cpp)
