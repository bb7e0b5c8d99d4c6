package library;

public class Hidden { public static int field; }
