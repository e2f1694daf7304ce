"""The generator of dataset v2.0: conversations over two logs that differ in one record."""
