// Empty on purpose: CMake needs a source file to attach the precompiled header to.
