import java.util.concurrent.locks.ReentrantLock;

/** Threads take turns at a lock that parks them as an idle pool's are parked. */
public class Parked {
    static final ReentrantLock LOCK = new ReentrantLock(true);

    static void takeTurns() {
        for (int i = 0; i < 20; i++) {
            LOCK.lock();
            java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
            LOCK.unlock();
        }
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 3; i++)
            new Thread(Parked::takeTurns).start();
    }
}
