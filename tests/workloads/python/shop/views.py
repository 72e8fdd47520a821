"""Works while it is imported, and when it is run with -m."""
from spin import witness

witness()
