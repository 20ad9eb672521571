target_sources(_core PRIVATE proximal_judge.cpp)
