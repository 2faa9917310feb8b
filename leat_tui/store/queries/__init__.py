"""Named queries over the index, a module for each subject. They only read."""
