"""From finished runs to tables, figures and one web page."""
