"""Reading tables as people save them: cells, headings and numbers."""
