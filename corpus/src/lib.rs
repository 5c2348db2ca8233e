//! Finds a game's shaders and builds them into a shaderlift library.
