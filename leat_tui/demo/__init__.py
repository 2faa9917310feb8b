"""A temporary bus with a scripted team."""
