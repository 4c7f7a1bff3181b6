// fillCart() allocates 5,000,024 bytes, and awaitStock() waits on a condition for 50 ms.
function fillCart() {
	return new ArrayBuffer(5000024);
}

function awaitStock() {
	Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}

function checkOut() {
	fillCart();
	awaitStock();
}

checkOut();
