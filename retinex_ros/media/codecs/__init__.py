"""What the libraries need around them to give a whole picture or none: JPEG, image files, H.264 and H.265."""
