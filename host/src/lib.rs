//! What a game's runtime links to use a shaderlift library.
