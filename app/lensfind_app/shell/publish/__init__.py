"""The Publish dialog and its pages. A preview comes from the code that writes the file."""
