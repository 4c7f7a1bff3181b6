import java.nio.ByteBuffer;

/** fillCart() allocates 5,000,024 bytes, and awaitStock() waits on a condition for 50 ms. */
public class Shop {
    static ByteBuffer fillCart() {
        return ByteBuffer.allocateDirect(5000024);
    }

    static synchronized void awaitStock() throws InterruptedException {
        Shop.class.wait(50);
    }

    static void checkOut() throws InterruptedException {
        fillCart();
        awaitStock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        checkOut();
    }
}
