/* The C half of NativeInterface.java. */
#include <jni.h>
#include <pthread.h>
#include <stdio.h>

#if defined JNI_VERSION_24
#define NEWEST_VERSION JNI_VERSION_24
#elif defined JNI_VERSION_21
#define NEWEST_VERSION JNI_VERSION_21
#else
#define NEWEST_VERSION JNI_VERSION_10
#endif

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_NativeInterface_##name(JNIEnv *env, jobject self, ##__VA_ARGS__)

static JavaVM *vm;
static jclass main_class;

static jint triple(JNIEnv *env, jclass self, jint x) { return 3 * x; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loading, void *reserved) {
    JNIEnv *env;
    (*loading)->GetEnv(loading, (void **)&env, JNI_VERSION_1_8);
    J(GetJavaVM, &vm);
    main_class = J(NewGlobalRef, J(FindClass, "NativeInterface"));
    JNINativeMethod method = {"registered", "(I)I", triple};
    return J(RegisterNatives, main_class, &method, 1) == 0 && vm == loading ? JNI_VERSION_10 : -1;
}

NATIVE(void, unregister) { J(UnregisterNatives, self); }
NATIVE(jint, over_1loaded__I, jint x) { return x + 1; }
NATIVE(jint, over_1loaded___3I, jintArray x) { return J(GetArrayLength, x); }
NATIVE(jbyte, narrow) { return -3; }

NATIVE(jobject, forward, jint a, jdouble b, jlong c, jfloat d, jbyte e, jchar f, jshort g, jboolean h,
       jobject i, jdouble j, jdouble k, jdouble l, jdouble m, jdouble n, jdouble o, jfloat p, jdouble q, jint r) {
    jmethodID many = J(GetStaticMethodID, self, "many", "(IDJFBCSZLjava/lang/Object;DDDDDDFDI)Ljava/lang/String;");
    return J(CallStaticObjectMethod, self, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r);
}

/* Takes a value from a field through all nine forms of call, and back into fields. */
#define CYCLE(Type, type, member, name, NAME, signature)                                            \
    type through_##member(JNIEnv *env, jobject object, jclass class, int form, jmethodID id, ...) { \
        va_list list;                                                                               \
        va_start(list, id);                                                                         \
        type result = form == 0   ? J(Call##Type##MethodV, object, id, list)                        \
                      : form == 1 ? J(CallNonvirtual##Type##MethodV, object, class, id, list)       \
                                  : J(CallStatic##Type##MethodV, class, id, list);                  \
        va_end(list);                                                                               \
        return result;                                                                              \
    }                                                                                               \
    static void cycle_##member(JNIEnv *env, jobject object, jclass class) {                         \
        jfieldID own = J(GetFieldID, class, name, signature);                                       \
        jfieldID shared = J(GetStaticFieldID, class, NAME, signature);                              \
        jmethodID method = J(GetMethodID, class, name, "(" signature ")" signature);                \
        jmethodID function = J(GetStaticMethodID, class, NAME, "(" signature ")" signature);        \
        jvalue value = {.member = J(Get##Type##Field, object, own)};                                \
        value.member = J(Call##Type##Method, object, method, value.member);                         \
        value.member = J(Call##Type##MethodA, object, method, &value);                              \
        value.member = through_##member(env, object, class, 0, method, value.member);               \
        value.member = J(CallNonvirtual##Type##Method, object, class, method, value.member);        \
        value.member = J(CallNonvirtual##Type##MethodA, object, class, method, &value);             \
        value.member = through_##member(env, object, class, 1, method, value.member);               \
        J(Set##Type##Field, object, own, value.member);                                             \
        value.member = J(GetStatic##Type##Field, class, shared);                                    \
        value.member = J(CallStatic##Type##Method, class, function, value.member);                  \
        value.member = J(CallStatic##Type##MethodA, class, function, &value);                       \
        value.member = through_##member(env, object, class, 2, function, value.member);             \
        J(SetStatic##Type##Field, class, shared, value.member);                                     \
    }

CYCLE(Boolean, jboolean, z, "z", "Z", "Z")
CYCLE(Byte, jbyte, b, "b", "B", "B")
CYCLE(Char, jchar, c, "c", "C", "C")
CYCLE(Short, jshort, s, "s", "S", "S")
CYCLE(Int, jint, i, "i", "I", "I")
CYCLE(Long, jlong, j, "j", "J", "J")
CYCLE(Float, jfloat, f, "f", "F", "F")
CYCLE(Double, jdouble, d, "d", "D", "D")
CYCLE(Object, jobject, l, "l", "L", "Ljava/lang/Object;")

NATIVE(void, cycle, jobject object) {
    jclass class = J(GetSuperclass, J(GetObjectClass, object));
    void (*cycles[])(JNIEnv *, jobject, jclass) = {cycle_z, cycle_b, cycle_c, cycle_s, cycle_i,
                                                   cycle_j, cycle_f, cycle_d, cycle_l};
    for (int i = 0; i < 9; i++) cycles[i](env, object, class);
    jmethodID method = J(GetMethodID, class, "v", "(I)V"), function = J(GetStaticMethodID, class, "V", "(I)V");
    jvalue value = {.i = 10000};
    J(CallVoidMethod, object, method, 100000);
    J(CallVoidMethodA, object, method, &value);
    J(CallNonvirtualVoidMethod, object, class, method, 1000000);
    J(CallNonvirtualVoidMethodA, object, class, method, &value);
    J(CallStaticVoidMethod, class, function, 100000);
    J(CallStaticVoidMethodA, class, function, &value);
}

static jobject new_from_list(JNIEnv *env, jclass class, jmethodID id, ...) {
    va_list list;
    va_start(list, id);
    jobject object = J(NewObjectV, class, id, list);
    va_end(list);
    return object;
}

NATIVE(jobject, construct) {
    jclass class = J(FindClass, "NativeInterface$Values");
    jmethodID constructor = J(GetMethodID, class, "<init>", "(ID)V");
    jobjectArray made = J(NewObjectArray, 4, class, J(AllocObject, class));
    jvalue values[] = {{.i = 3}, {.d = 4.5}};
    J(SetObjectArrayElement, made, 0, J(NewObject, class, constructor, 1, 2.5));
    J(SetObjectArrayElement, made, 1, J(NewObjectA, class, constructor, values));
    J(SetObjectArrayElement, made, 2, new_from_list(env, class, constructor, 5, 6.5));
    return made;
}

#define DOUBLE_ARRAY(index, Type, type)                          \
    {                                                            \
        jarray array = J(GetObjectArrayElement, arrays, index);  \
        type *elements = J(Get##Type##ArrayElements, array, 0);  \
        elements[0] = index ? elements[0] * 2 : !elements[0];    \
        J(Release##Type##ArrayElements, array, elements, JNI_COMMIT); \
        elements[1] = 0;                                         \
        J(Release##Type##ArrayElements, array, elements, JNI_ABORT); \
        type region[2];                                          \
        J(Get##Type##ArrayRegion, array, 0, 2, region);          \
        jarray copy = J(New##Type##Array, 3);                    \
        J(Set##Type##ArrayRegion, copy, 1, 2, region);           \
        type *pinned = J(GetPrimitiveArrayCritical, copy, 0);    \
        pinned[0] = pinned[2];                                   \
        J(ReleasePrimitiveArrayCritical, copy, pinned, 0);       \
        J(SetObjectArrayElement, copies, index, copy);           \
    }

NATIVE(jobject, doubleArrays, jobjectArray arrays) {
    jobjectArray copies = J(NewObjectArray, 8, J(FindClass, "java/lang/Object"), NULL);
    DOUBLE_ARRAY(0, Boolean, jboolean)
    DOUBLE_ARRAY(1, Byte, jbyte)
    DOUBLE_ARRAY(2, Char, jchar)
    DOUBLE_ARRAY(3, Short, jshort)
    DOUBLE_ARRAY(4, Int, jint)
    DOUBLE_ARRAY(5, Long, jlong)
    DOUBLE_ARRAY(6, Float, jfloat)
    DOUBLE_ARRAY(7, Double, jdouble)
    return copies;
}

NATIVE(jobject, strings, jstring text) {
    char region[16], line[128];
    jchar units[4];
    const jchar *chars = J(GetStringChars, text, 0);
    units[0] = chars[3];
    J(ReleaseStringChars, text, chars);
    chars = J(GetStringCritical, text, 0);
    units[1] = chars[2];
    J(ReleaseStringCritical, text, chars);
    J(GetStringRegion, text, 4, 2, units + 2);
    J(GetStringUTFRegion, text, 1, 2, region);
    jstring made = J(NewString, units, 4);
    const char *utf = J(GetStringUTFChars, made, 0);
    snprintf(line, sizeof line, "%d %d %s %s", J(GetStringLength, text), J(GetStringUTFLength, text), region, utf);
    J(ReleaseStringUTFChars, made, utf);
    return J(NewStringUTF, line);
}

NATIVE(jobject, references, jobject object) {
    jclass system = J(FindClass, "java/lang/System");
    jobject global = J(NewGlobalRef, J(NewStringUTF, "kept")), weak_kept = J(NewWeakGlobalRef, object);
    J(PushLocalFrame, 4);
    jobject weak_lost = J(NewWeakGlobalRef, J(NewStringUTF, "lost"));
    jobject survivor = J(PopLocalFrame, J(NewStringUTF, "survivor"));
    for (int i = 0; i < 200000; i++) J(DeleteLocalRef, J(NewByteArray, 2000));
    int is_roomy = J(EnsureLocalCapacity, 1000) == 0;
    for (int i = 0; i < 1000; i++) J(NewLocalRef, object);
    J(CallStaticVoidMethod, system, J(GetStaticMethodID, system, "gc", "()V"));
    char line[128];
    snprintf(line, sizeof line, "%d %d %d %d %d types %d %d %d", is_roomy, J(IsSameObject, weak_kept, object),
             J(IsSameObject, weak_lost, NULL), J(GetStringLength, global), J(GetStringLength, survivor),
             J(GetObjectRefType, survivor), J(GetObjectRefType, global), J(GetObjectRefType, weak_kept));
    J(DeleteGlobalRef, global);
    J(DeleteWeakGlobalRef, weak_kept);
    J(DeleteWeakGlobalRef, weak_lost);
    return J(NewStringUTF, line);
}

NATIVE(jobject, classes, jobject method, jobject field) {
    jclass string = J(FindClass, "java/lang/String"), sequence = J(FindClass, "java/lang/CharSequence");
    jclass integer = J(FindClass, "java/lang/Integer");
    jmethodID length = J(FromReflectedMethod, method), equals = J(GetMethodID, J(GetObjectClass, method), "equals", "(Ljava/lang/Object;)Z");
    jfieldID max = J(FromReflectedField, field);
    char line[128];
    snprintf(line, sizeof line, "%d %d %d %d %d %d %d %d %d %d", J(GetVersion) == NEWEST_VERSION,
             J(CallIntMethod, J(NewStringUTF, "four"), length), J(GetStaticIntField, integer, max),
             J(CallBooleanMethod, method, equals, J(ToReflectedMethod, string, length, 0)),
             J(FromReflectedField, J(ToReflectedField, integer, max, 1)) == max,
             J(IsAssignableFrom, string, sequence), J(IsAssignableFrom, sequence, string),
             J(IsInstanceOf, method, string), J(GetSuperclass, sequence) == NULL,
             J(IsSameObject, J(GetModule, string), J(GetModule, integer)));
    return J(NewStringUTF, line);
}

NATIVE(jclass, define, jobject loader, jbyteArray bytes) {
    jbyte *elements = J(GetByteArrayElements, bytes, 0);
    jclass class = J(DefineClass, "NativeInterface$Defined", loader, elements, J(GetArrayLength, bytes));
    J(ReleaseByteArrayElements, bytes, elements, JNI_ABORT);
    return class;
}

NATIVE(void, exceptions, jint which) {
    jint value;
    if (which < 3) J(CallStaticVoidMethod, self, J(GetStaticMethodID, self, "fail", "()V"));
    jthrowable pending = J(ExceptionCheck) ? J(ExceptionOccurred) : NULL;
    switch (which) {
    case 1: J(ExceptionDescribe); break;
    case 2: J(ExceptionClear); J(Throw, pending); break;
    case 3: J(ThrowNew, J(FindClass, "java/io/IOException"), "from C"); break;
    case 4: J(FindClass, "no/Such"); break;
    case 5: J(GetMethodID, self, "missing", "()V"); break;
    case 6: J(GetFieldID, self, "missing", "I"); break;
    case 7: J(GetIntArrayRegion, J(NewIntArray, 1), 1, 1, &value); break;
    case 8: J(SetObjectArrayElement, J(NewObjectArray, 1, self, NULL), 0, self); break;
    }
}

NATIVE(jobject, buffers, jobject direct) {
    static char memory[2];
    memory[0] = ((char *)J(GetDirectBufferAddress, direct))[3];
    memory[1] = J(GetDirectBufferCapacity, direct);
    return J(NewDirectByteBuffer, memory, 2);
}

static void *attach(void *is_daemon) {
    JNIEnv *env;
    JavaVMAttachArgs options = {JNI_VERSION_1_8, "from-c", NULL};
    int was_detached = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) == JNI_EDETACHED;
    (is_daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **)&env, &options);
    jmethodID report = J(GetStaticMethodID, main_class, "fromThread", "(Ljava/lang/String;)V");
    J(CallStaticVoidMethod, main_class, report, J(NewStringUTF, was_detached ? "attached" : "wrong"));
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

NATIVE(void, threads) {
    for (long is_daemon = 0; is_daemon < 2; is_daemon++) {
        pthread_t thread;
        pthread_create(&thread, NULL, attach, (void *)is_daemon);
        pthread_join(thread, NULL);
    }
}

NATIVE(jboolean, locks, jobject other) {
    jclass thread = J(FindClass, "java/lang/Thread");
    jmethodID holds = J(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z");
    J(MonitorEnter, other);
    int holds_both = J(CallStaticBooleanMethod, thread, holds, other) && J(CallStaticBooleanMethod, thread, holds, self);
    J(MonitorExit, other);
    return holds_both && !J(CallStaticBooleanMethod, thread, holds, other);
}
