package library;

class Hidden { public static int field; }
