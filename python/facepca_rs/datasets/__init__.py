"""Who is who: folders, archives, lists and array files, and drawn faces."""
